#!/bin/sh
# The drone's side of `volery fleet`, as root. It is sent with each call, and each release keeps a copy for systemd.
#
#   blobs/DIGEST      parts of releases, by SHA-256. DIGEST.part is one that is still arriving
#   releases/NAME     a fleet file, mission, bundle and keys; `settings`; and `previous`, the release before it
#   current           a link to one of them. Replacing that link is the switch
#   logs/             flight logs
set -eu
home=/var/lib/volery run=${VOLERY_RUN:-/run/volery} user=10001

fail() { echo "$*" >&2; exit 1; }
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

# From here to the end the runtime will not start a mission, and a lost connection does not cut the work short.
hold_still() {
    mkdir -p "$run" "$home/logs"
    chown "$user:$user" "$run" "$home/logs"
    exec 9> "$home/lock"
    flock -n 9 || fail "another deployment is under way on it. Wait for that"
    trap '' HUP PIPE
    trap 'rm -rf "$run/updating" "$home/releases/new"' EXIT
    now > "$run/updating"
    until refuse_if_busy && [ "$hold" = held ]; do sleep 0.2; done
}

# container RELEASE NAME COMMAND...
container() {
    release=$(readlink -f "$1") name=$2 && shift 2
    . "$release/settings"
    engine=$(engine) options=""
    [ -z "$device" ] || [ -e "$device" ] || fail "it has no $device. Check the drone's \`connection\`"
    [ -z "$device" ] || options="--device $(readlink -f "$device"):$device --group-add $(stat -L -c %g "$device")"
    [ -z "$priority" ] || options="$options --ulimit rtprio=$priority"
    if "$engine" image inspect -f '{{.Config.Env}}' "localhost/volery:$image" | grep -q VOLERY_PROVIDER=; then
        [ "$engine" = docker ] && options="$options --runtime nvidia" || options="$options --device nvidia.com/gpu=all"
    fi
    "$engine" rm -f "$name" > /dev/null 2>&1 || true
    env -u NOTIFY_SOCKET "$engine" run --rm --name "$name" --pull never --network host --read-only --tmpfs /tmp \
        --cap-drop ALL --security-opt no-new-privileges $options -e "VOLERY_RELEASE=$version" \
        -v "$release:/release:ro" -v "$home/logs:/logs" -v "$run:/run/volery" \
        "localhost/volery:$image" "$@" /release/fleet.yaml --id "$id" 9>&-
}

# With no runtime to say whether the drone is armed, the self-test asks the autopilot.
self_test() {
    alive && listen="" || listen=--listen
    said=$(container "$1" volery-test selftest $listen 2>&1) || fail "its self-test failed: $(echo "$said" | tail -n 4)"
}

start() {
    cp "$home/current/volery.service" /etc/systemd/system/volery.service
    systemctl daemon-reload && systemctl enable -q volery && systemctl restart volery
}

switch_to() {
    old=$(target "$home/current")
    now > "$run/updating"
    refuse_if_busy
    sync -f "$home"
    link "releases/$1" "$home/current" && sync "$home"
    start 2> /dev/null && return
    said=$(journalctl -q -o cat -n 4 -t volery 2>&1 || true)
    if [ "$old" = none ]; then
        systemctl disable -q --now volery && rm "$home/current"
    else
        link "releases/$old" "$home/current" && sync "$home" && start || true
    fi
    fail "the new version did not start, so the old one was put back: $said"
}

# Keeps the current release, the two before it, and what they are made of.
tidy() {
    kept=" $(target "$home/current") $(target "$home/current/previous") $(target "$home/current/previous/previous") "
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
    refuse_if_busy
    mkdir -p "$home/blobs"
    part=$home/blobs/$1.part
    truncate -s "$2" "$part"
    cat >> "$part"
    [ "$(size "$part")" -ge "$3" ] || fail "the transfer was cut. Deploy again to go on from there"
    [ "$(digest < "$part")" = "$1" ] || { rm "$part"; fail "it arrived corrupt. Deploy again"; }
    mv "$part" "$home/blobs/$1"
}

# install VERSION STAMP SETTINGS, with this drone's own key on standard input.
install() {
    hold_still
    new=$home/releases/new
    rm -rf "$new" && mkdir -p "$new"
    echo "$3" > "$new/settings" && echo "$2" > "$new/stamp"
    . "$new/settings"
    for blob in $parts; do tar -xf "$home/blobs/$blob" -C "$new" --no-same-owner; done
    (umask 077 && cat > "$new/keys/drone-$id.key_secret") && chown "$user" "$new/keys/drone-$id.key_secret"
    chmod 755 "$new"
    if ! has_image "$image"; then
        said=$(gzip -dc "$home/blobs/$image" | "$(engine)" load -q 2>&1) || fail "its image did not load: $said"
        loaded=$(echo "$said" | sed -n 's/^Loaded image[^:]*: *//p' | tail -n 1)
        "$(engine)" tag "$loaded" "localhost/volery:$image"
        "$(engine)" rmi "$loaded" > /dev/null 2>&1 || true
        rm "$home/blobs/$image"
    fi
    self_test "$new"
    # Each installation has a folder of its own, so the one that is running is never touched.
    [ ! -d "$home/current" ] || ln -s "../$(target "$home/current")" "$new/previous"
    mv -T "$new" "$home/releases/$1-$2"
    switch_to "$1-$2"
    tidy
}

roll_back() {
    hold_still
    [ -d "$home/current/previous" ] || fail "it has no earlier version"
    self_test "$home/current/previous"
    switch_to "$(target "$home/current/previous")"
}

# For systemd. Its watchdog is fed only while the loop itself is turning.
run() {
    mkdir -p "$run" && chown "$user:$user" "$run" && rm -f "$run/pulse"
    container "$home/current" volery fly &
    while kill -0 $! 2> /dev/null; do
        if alive; then systemd-notify --ready WATCHDOG=1; fi
        sleep 1
    done
    wait $!
}

clear() { "$(engine)" rm -f volery > /dev/null 2>&1 || true; }

list_logs() {
    refuse_if_busy
    for log in "$home"/logs/drone-*; do
        bytes=$(size "$log")
        [ "$bytes" = 0 ] || echo "$(basename "$log") $bytes $(head -c "$bytes" "$log" | digest)"
    done
}

# send_log NAME FROM SIZE
send_log() { head -c "$3" "$home/logs/$1" | tail -c "+$(($2 + 1))"; }

umask 022
"$@"
