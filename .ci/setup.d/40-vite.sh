# shellcheck shell=bash
# A real dev server, for the test of hot reloading through a preview.
npm_sdk vite vite@8.4.6
