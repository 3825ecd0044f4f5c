#!/usr/bin/env bash
# ./run builds only the part of the tool that a command needs, and no input is lost on the way there.
# It builds the whole tool with optimisation, so only .ci/run calls it.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
programs=$root/build/release/tools
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
rm -f "$programs"/shardring*

built() { [ "$(cd "$programs" && echo shardring*)" = "$*" ] || { echo "built: $(ls "$programs")" >&2; exit 1; }; }

"$root/run" --nodes 4 | grep '^ring '
"$root/run" --help | grep mark-lost
"$root/run" migrate --help | grep -e --max-freeze
built shardring-compare

"$root/run" new map.json a
printf '%s\n' k1 '[2]' | "$root/run" locate map.json --keys - --lines-are-keys >owners
printf '%s\ta\n' k1 '[2]' | diff - owners
"$root/run" --before map.json --after map.json | grep 'of the hash space moves'
"$root/run" balance map.json --output even.json | grep 'nothing moves'
built shardring-compare shardring-maps

if "$root/run" verify absent.json 2>errors; then exit 1; fi
grep absent.json errors
built shardring shardring-compare shardring-maps
