#!/usr/bin/env bash
# The program behind ./run, as a user calls it. Usage: check.sh PROGRAM CHECK
set -euo pipefail
program=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
seq 1 20000 | sed 's/^/user:/' >keys

fail() { echo "$*" >&2 && exit 1; }
figures() { "$program" --nodes 4 --json "$@"; }

refused() {
    local words=$1
    shift
    if "$program" "$@" >out 2>errors; then fail "accepted: $*"; fi
    [ ! -s out ] && [ "$(wc -l <errors)" = 1 ] && grep -q -- "$words" errors || fail "$*: $(cat errors)"
}

table() {
    cp keys 'a<b>&.txt'
    "$program" --keys 'a<b>&.txt' --nodes 4 --to 5 --chart chart.svg | tee out
    grep -E '^modulo +(79|80)\.[0-9]+% +20.00% +1[12][0-9]{3} ' out
    grep -E '^ring +(1[7-9]|2[0-2])\.[0-9]+% +20.00% +0 ' out
    grep 'Chart: chart.svg' out
    grep -q 'a&#60;b&#62;&#38;.txt' chart.svg
    "$program" --help | grep -- --int-keys
}

key_files() {
    figures --keys keys >clean
    grep '"keys": 20000' clean
    { printf '\xef\xbb\xbf' && awk '{ printf "%s%s", (NR > 1 ? "\r\n\r\n" : ""), $0 }' keys; } >saved
    figures --keys saved | cmp - clean
    figures --keys - <keys | cmp - clean
    printf 'a \nb\n' | figures --keys - 2>&1 >/dev/null | grep '1 keys start or end with a space'
    seq -5000 5000 >numbers
    figures --keys numbers --int-keys >as_integers
    sed 's/^\([0-9]\)/00\1/' numbers | figures --keys - --int-keys | cmp - as_integers
    if figures --keys numbers | cmp -s - as_integers; then fail "--int-keys changes nothing"; fi
}

bad_input() {
    : >empty
    printf '\xff\xfea\0\n\0' >wide
    head -c 100000 /dev/zero | tr '\0' x >long
    refused 'no keys' --keys empty
    refused 'No such file' --keys missing
    refused 'Is a directory' --keys .
    refused UTF-16 --keys wide
    refused 'longer than' --keys long
    refused 'line 1 .* not an integer' --keys keys --int-keys
    for count in 0 -3 1.5 ten 1000001; do refused 'not a count' --nodes="$count"; done
    refused 'not a count' --vnodes 0
    refused 'points' --keys keys --nodes 1000 --vnodes 1000000
    refused 'requires' --before keys
    refused 'not JSON' --before keys --after keys
}

saved_maps() {
    echo '{"nodes": [{"id": "a", "positions": [10]}]}' >old.json
    echo '{"nodes": [{"id": "a", "positions": [0]}, {"id": "b", "positions": ["4611686018427387904"]}]}' >new.json
    "$program" --before old.json --after new.json | tee out
    grep '25.00%' out
    "$program" --before old.json --after new.json --keys keys --json | tee out
    grep -E '"moved": (49|50)[0-9]{2}' out
    for map in "$MAPS"/*.json; do "$program" --before "$map" --after "$map" >out; done
    echo '{"kind": "jump", "nodes": ["a"]}' >one.json
    echo '{"kind": "jump", "nodes": ["a", "b"]}' >two.json
    "$program" --before one.json --after two.json | grep -E 'generated keys: (49|50)[0-9]{4} of 1000000'
    refused 'add --keys' --before one.json --after "$MAPS/directory.json"

    # Keys of a type that the program was not compiled for.
    local compound=$MAPS/compound_range_map.json
    sed 's/"-5"/"7"/' "$compound" >edited.json
    refused 'does not match its fingerprint' --before "$compound" --after edited.json
    sed 's/"fingerprint": .*/"zones": []/' edited.json >new.json
    "$program" --before "$compound" --after new.json | grep -E '^3 +2 +.\(9324454920402081455, -5\), \(9324454920402081455, 7\)\)$'
    refused 'leave out --keys' --before "$compound" --after "$compound" --keys keys
    refused 'different types' --before "$compound" --after "$MAPS/range_map.json"
    for node in a b; do
        echo '{"kind": "directory", "key": ["text", "integer"], "nodes": ["a", "b"],
               "entries": [{"node": "'$node'", "keys": [["x", "18446744073709551615"]]}]}' >$node.json
    done
    "$program" --before a.json --after b.json | grep -F '["x","18446744073709551615"]'
}

"$2"
