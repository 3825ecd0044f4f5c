#!/usr/bin/env bash
# The packaged tool, unpacked into an empty prefix and run away from the checkout.
# Usage: installed.sh BUILD_DIRECTORY
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cpack --config "$1/CPackConfig.cmake" -B package >/dev/null
mkdir prefix
tar -xzf package/shardring-*.tar.gz -C prefix --strip-components 1
PATH=$work/prefix/bin:$PATH
seq 1 2000 | shardring compare --keys - --nodes 4 | grep '^ring '
shardring new old.json a b c
shardring new new.json a b c d
shardring diff old.json new.json | grep 'of the hash space moves'
