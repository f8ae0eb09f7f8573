# shellcheck shell=bash
# The real web terminal and desktop, and a browser to type into them.
apt_install chromium xvfb fluxbox x11vnc novnc xterm fonts-dejavu-core
npm_sdk browser playwright-core@1.66.1

# A local sandbox sees the host's /usr, and the packages in /opt that are on the PATH.
mkdir -p /opt/sandbar-ci/bin
CI_TOOLS=/opt/sandbar-ci conda_install ttyd=1.7.7
export SANDBAR_TTYD=/opt/sandbar-ci/conda/ttyd-1.7.7/bin
