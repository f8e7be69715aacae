#!/bin/sh
# The drone's side of `volery fleet`, as root. It is sent with each call, and each release keeps a copy for systemd.
#
#   blobs/DIGEST      parts of releases, by SHA-256. DIGEST.part is one that is still arriving
#   releases/NAME     a fleet file, mission, bundle and keys; `settings`; and `previous`, the release before it
#   current           a link to one of them. Replacing that link is the switch
#   logs/             flight logs
set -eu
home=/var/lib/volery run=${VOLERY_RUN:-/run/volery} user=10001 piece=4194304 bench=""

fail() { printf '%s\n' "$(printf %s "$*" | tr '\n' ' ')" >&2; exit 1; }
now() { cut -d. -f1 /proc/uptime; }
digest() { sha256sum | cut -d' ' -f1; }
size() { stat -c %s "$1" 2> /dev/null || echo 0; }
target() { basename "$(readlink "$1" || echo none)"; }
link() { ln -sfn "$1" "$2.new" && mv -T "$2.new" "$2"; }

engine() {
    if docker info > /dev/null 2>&1; then echo docker
    elif command -v podman > /dev/null; then echo podman
    else fail "it has neither Docker nor Podman running. Install one"
    fi
}

# Sets state, hold and running, from what the runtime's loop last wrote.
alive() {
    { read -r beat state hold running < "$run/pulse"; } 2> /dev/null && [ $(($(now) - beat)) -le 3 ] && return
    state=stopped hold=held running=none
    return 1
}

refuse_if_busy() {
    alive || true
    [ "$state" != busy ] || fail "it is armed, or on a mission. Land it and disarm"
}

# Waits for a runtime that is starting, and until one that runs has seen the hold and so will refuse a mission.
await_hold() {
    now > "$run/updating"
    for _ in $(seq 100); do
        refuse_if_busy
        case "$state $hold $(systemctl is-active volery || true)" in
            "stopped held activ"* | *" free "*) sleep 0.2 ;;
            *) break ;;
        esac
    done
    [ "$hold" = held ] || fail "its runtime did not agree to wait. Try again"
    [ "$state" != unknown ] || [ -n "$bench" ] || fail "its autopilot is not heard, so it may be armed. If it is not, give --bench"
}

# From here to the end, a lost connection does not cut the work short.
hold_still() {
    mkdir -p "$run" "$home/logs"
    chown "$user:$user" "$run" "$home/logs"
    exec 9> "$home/lock"
    flock -n 9 || fail "another deployment is under way on it. Wait for that"
    trap '' HUP PIPE
    trap 'rm -rf "$run/updating" "$home/releases/new"' EXIT
    await_hold
}

# container RELEASE NAME SECONDS COMMAND..., where 0 seconds is no limit.
container() {
    release=$(readlink -f "$1") name=$2 seconds=$3 && shift 3
    . "$release/settings"
    options=""
    [ -z "$device" ] || [ -e "$device" ] || fail "it has no $device. Check the drone's \`connection\`"
    [ -z "$device" ] || options="--device $(readlink -f "$device"):$device --group-add $(stat -L -c %g "$device")"
    [ -z "$priority" ] || options="$options --ulimit rtprio=$priority"
    if "$engine" image inspect -f '{{.Config.Env}}' "localhost/volery:$image" | grep -q VOLERY_PROVIDER=; then
        [ "$engine" = docker ] && options="$options --runtime nvidia" || options="$options --device nvidia.com/gpu=all"
    fi
    "$engine" rm -f "$name" > /dev/null 2>&1 || true
    env -u NOTIFY_SOCKET timeout -k 5 "$seconds" "$engine" run --rm --name "$name" --pull never --network host \
        --read-only --tmpfs /tmp --cap-drop ALL --security-opt no-new-privileges $options -e "VOLERY_RELEASE=$version" \
        -v "$release:/release:ro" -v "$home/logs:/logs" -v "$run:/run/volery" \
        "localhost/volery:$image" "$@" /release/fleet.yaml --id "$id" 9>&-
}

# With no runtime to say whether the drone is armed, the self-test asks the autopilot.
self_test() {
    alive && listen="" || listen="--listen $bench"
    said=$(container "$1" volery-test 300 selftest $listen 2>&1) && return
    remove "$1" volery-test
    fail "its self-test failed: $(echo "$said" | tail -n 2)"
}

remove() { (. "$1/settings" && "$engine" rm -f "$2") > /dev/null 2>&1 || true; }

start() {
    unit=/etc/systemd/system/volery.service
    cp "$home/current/volery.service" "$unit.new" && mv "$unit.new" "$unit" && systemctl daemon-reload \
        && systemctl enable -q volery && systemctl restart volery
}

point_at() { sync -f "$home" && link "releases/$1" "$home/current" && sync "$home"; }

switch_to() {
    old=$(target "$home/current")
    await_hold
    point_at "$1" || fail "it could not switch. Check its disk"
    start 2> /dev/null && return
    said=$(journalctl -q -o cat -n 2 -t volery 2>&1 || true)
    if [ "$old" = none ]; then
        systemctl disable -q --now volery || true
        rm "$home/current"
        fail "it did not start, and has no older version: $said"
    fi
    point_at "$old" && start || fail "the new version did not start, and NOR DID THE OLD ONE. See journalctl -u volery"
    fail "the new version did not start, so the old one was put back: $said"
}

# Keeps the release that is arriving, the current one, the two before it, and what they are made of.
tidy() {
    kept=" new $(target "$home/current") $(target "$home/current/previous") $(target "$home/current/previous/previous") "
    for release in "$home"/releases/*; do
        case "$kept" in *" $(basename "$release") "*) ;; *) rm -rf "$release" ;; esac
    done
    for blob in "$home"/blobs/*; do
        grep -qs "$(basename "$blob")" "$home"/releases/*/settings || rm -f "$blob"
    done
    for tag in $("$(engine)" images --format '{{.Tag}}' localhost/volery); do
        grep -qs "^image=$tag" "$home"/releases/*/settings || "$(engine)" rmi "localhost/volery:$tag" > /dev/null 2>&1 || true
    done
}

has_image() { "$(engine)" image inspect "localhost/volery:$1" > /dev/null 2>&1; }

# survey IMAGE BLOB...: its state and versions, and how many bytes it has of each part that it lacks.
survey() {
    alive || true
    echo "state $state"
    echo "running $running"
    echo "current $(target "$home/current")"
    echo "previous $([ -d "$home/current/previous" ] && target "$home/current/previous" || echo none)"
    echo "stamp $(cat "$home/current/stamp" 2> /dev/null || echo 0)"
    echo "key $(cat "$home"/current/keys/*.key_secret 2> /dev/null | digest)"
    [ $# -gt 0 ] || return 0
    engine > /dev/null
    has_image "$1" && shift
    for blob; do
        [ -f "$home/blobs/$blob" ] && [ "$(digest < "$home/blobs/$blob")" = "$blob" ] || echo "$blob $(size "$home/blobs/$blob.part")"
    done
}

# receive DIGEST FROM SIZE, with the rest of its bytes on standard input.
receive() {
    mkdir -p "$home/blobs"
    part=$home/blobs/$1.part before=-1
    truncate -s "$2" "$part"
    while [ "$(size "$part")" -gt "$before" ]; do
        refuse_if_busy
        before=$(size "$part")
        dd bs="$piece" count=1 iflag=fullblock status=none >> "$part"
    done
    [ "$(size "$part")" -ge "$3" ] || fail "the transfer was cut. Deploy again to go on from there"
    [ "$(digest < "$part")" = "$1" ] || { rm "$part"; fail "it arrived corrupt. Deploy again"; }
    mv "$part" "$home/blobs/$1"
}

# install VERSION STAMP SETTINGS BENCH, with this drone's own key on standard input.
install() {
    bench=$4
    hold_still
    new=$home/releases/new
    rm -rf "$new" && mkdir -p "$new"
    printf '%s\nengine=%s\n' "$3" "$(engine)" > "$new/settings"
    echo "$2" > "$new/stamp"
    tidy
    . "$new/settings"
    for blob in $parts; do tar -xf "$home/blobs/$blob" -C "$new" --no-same-owner; done
    (umask 077 && cat > "$new/keys/drone-$id.key_secret")
    chown "$user" "$new/keys/drone-$id.key_secret"
    chmod 755 "$new"
    if ! has_image "$image"; then
        said=$(gzip -dc "$home/blobs/$image" | "$(engine)" load -q 2>&1) || fail "its image did not load: $said"
        loaded=$(echo "$said" | sed -n 's/^Loaded image[^:]*: *//p' | tail -n 1)
        "$(engine)" tag "$loaded" "localhost/volery:$image"
        "$(engine)" rmi "$loaded" > /dev/null 2>&1 || true
        rm "$home/blobs/$image"
    fi
    self_test "$new"
    earlier=$home/current
    case "$(target "$earlier")" in "$1"-*) earlier=$earlier/previous ;; esac # a version is not its own earlier one
    [ ! -d "$earlier" ] || ln -s "../$(target "$earlier")" "$new/previous"
    # Each installation has a folder of its own, so the one that is running is never touched.
    mv -T "$new" "$home/releases/$1-$2"
    switch_to "$1-$2"
    tidy
}

roll_back() {
    bench=$1
    hold_still
    [ -d "$home/current/previous" ] || fail "it has no earlier version"
    self_test "$home/current/previous"
    switch_to "$(target "$home/current/previous")"
}

# For systemd. Its watchdog is fed only while the loop itself is turning.
run() {
    mkdir -p "$run" && chown "$user:$user" "$run" && rm -f "$run/pulse"
    container "$home/current" volery 0 fly &
    while kill -0 $! 2> /dev/null; do
        alive && systemd-notify --ready WATCHDOG=1 || true # nothing that fails here may end the flight
        sleep 1 || true
    done
    wait $!
}

clear() { remove "$home/current" volery; }

list_logs() {
    refuse_if_busy
    for log in "$home"/logs/drone-*; do
        bytes=$(size "$log")
        [ "$bytes" = 0 ] || echo "$(basename "$log") $bytes $(head -c "$bytes" "$log" | digest)"
    done
}

# send_log NAME FROM SIZE
send_log() {
    for from in $(seq "$2" "$piece" "$3"); do
        refuse_if_busy
        dd if="$home/logs/$1" skip="$from" count=$(($3 - from < piece ? $3 - from : piece)) bs=64K \
            iflag=skip_bytes,count_bytes status=none
    done
}

umask 022
"$@"
