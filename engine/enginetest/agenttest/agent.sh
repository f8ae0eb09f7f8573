#!/bin/sh
# Stands in for an agent. Its server tells a client with the password its process id,
# and which sessions ~/busy lists; its client prints how it was started.
case $1 in
--version) echo @VERSION@ ;;
serve)
	exec node -e '
		const login = "Basic " + btoa("opencode:" + process.env.OPENCODE_SERVER_PASSWORD);
		require("http").createServer((request, response) => {
			const busy = require("fs").existsSync(process.env.HOME + "/busy") ? { one: { type: "busy" } } : {};
			response.statusCode = request.headers.authorization === login ? 200 : 401;
			response.end(JSON.stringify(request.url.startsWith("/session/status") ? busy : { pid: process.pid }));
		}).listen(4096, process.argv[1]);' "$3"
	;;
*) echo "${0##*/} @VERSION@ in $PWD: $*" ;;
esac
