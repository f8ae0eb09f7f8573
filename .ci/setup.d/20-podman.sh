# shellcheck shell=bash
# A real engine for the docker provider: Podman's API service, with a small
# Debian image. Everything it stores stays under $CI_TOOLS.

apt_install podman runc debootstrap curl

podman_dir="$CI_TOOLS/podman"
export SANDBAR_TEST_DOCKER_HOST="unix://$podman_dir/api.sock"
export SANDBAR_TEST_DOCKER_IMAGE=localhost/sandbar-test:1
mkdir -p "$podman_dir"

# Podman's default limits are above what some machines allow, and tests need no network.
cat >"$podman_dir/containers.conf" <<CONF
[containers]
default_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]
netns = "none"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
tmp_dir = "$podman_dir/tmp"
CONF
cat >"$podman_dir/storage.conf" <<CONF
[storage]
driver = "overlay"
graphroot = "$podman_dir/storage"
runroot = "$podman_dir/run"
CONF
# The benchmark's baseline uses this to reach the same engine.
export SANDBAR_TEST_PODMAN="$podman_dir/podman"
cat >"$SANDBAR_TEST_PODMAN.new" <<SCRIPT
#!/bin/sh
CONTAINERS_CONF="$podman_dir/containers.conf" CONTAINERS_STORAGE_CONF="$podman_dir/storage.conf" exec podman "\$@"
SCRIPT
chmod +x "$SANDBAR_TEST_PODMAN.new"
mv "$SANDBAR_TEST_PODMAN.new" "$SANDBAR_TEST_PODMAN"

if ! "$SANDBAR_TEST_PODMAN" image exists "$SANDBAR_TEST_DOCKER_IMAGE"; then
	podman_root=$(mktemp -d "$podman_dir/root.XXXXXX")
	# shellcheck disable=SC2016 # $(REPO_URI) is apt's own placeholder.
	podman_mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -v security | sed -n 1p)
	debootstrap --variant=minbase --include=rsync bookworm "$podman_root" "$podman_mirror" >/dev/null
	tar -C "$podman_root" --exclude=./var/cache/apt --exclude=./var/lib/apt/lists --exclude=./usr/share/locale --exclude=./usr/share/doc -c . |
		"$SANDBAR_TEST_PODMAN" import --quiet - "$SANDBAR_TEST_DOCKER_IMAGE" >/dev/null
	rm -rf --one-file-system "$podman_root"
fi

podman_answers() { curl -fsS -o /dev/null --unix-socket "$podman_dir/api.sock" "$@" http://localhost/_ping 2>/dev/null; }
if ! podman_answers; then
	# It exits by itself after half an hour without a request, and leaves a file in its folder when a container runs out of memory.
	env --chdir="$podman_dir" setsid "$SANDBAR_TEST_PODMAN" system service --time 1800 "$SANDBAR_TEST_DOCKER_HOST" </dev/null >"$podman_dir/service.log" 2>&1 &
	podman_answers --retry 30 --retry-delay 1 --retry-all-errors
fi
