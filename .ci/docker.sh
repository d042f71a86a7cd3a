# shellcheck shell=bash
# Starts a Docker daemon for the script that sources this file, on a machine where no image
# can be pulled. The daemon and the folder $work go when that script ends.

work=$(mktemp -d)
export DOCKER_HOST=unix://$work/docker.sock
dockerd --iptables=false --ip-masq=false --ip-forward=false --ip 127.0.0.1 --host "$DOCKER_HOST" \
	--data-root "$work/data" --exec-root "$work/exec" --pidfile "$work/pid" >"$work/log" 2>&1 &
daemon=$!

stop_docker() {
	kill $daemon
	wait $daemon || true
	rm -rf "$work" 2>/dev/null || true
}
trap stop_docker EXIT

for _ in {1..60}; do docker info >/dev/null 2>&1 && break || sleep 1; done
docker info >/dev/null || { cat "$work/log"; exit 1; }

# import_image NAME INSTRUCTIONS PATH... makes an image of the paths, with the libraries that
# they load. The instructions are lines of a Dockerfile.
import_image() {
	local name=$1 instructions=$2
	shift 2
	{
		printf '%s\n' "$@" /etc/ssl/certs/ca-certificates.crt
		find -L "$@" -type f \( -perm -u+x -o -name '*.so*' \) -print0 | { xargs -0 ldd 2>/dev/null || true; } |
			{ grep -oE '\s/(usr/)?lib[^ ]* \(' || true; } | tr -d ' \t('
	} | sort -u | tar --create --dereference --hard-dereference --files-from - --no-recursion /var/tmp 2>/dev/null |
		docker import --change "$instructions" - "$name" >/dev/null
}
