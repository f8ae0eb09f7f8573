import { createServer } from 'node:http'

createServer((request, response) => response.end('The shop is open.\n')).listen(3000, () => console.log('listening on :3000'))
