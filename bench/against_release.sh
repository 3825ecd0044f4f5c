#!/usr/bin/env bash
# Today's headers against those of version 0.1: the README's program's compile time, and the rate
# of BoundedLoads. The two take turns, and the best of each counts.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
tar -xf "$root/tests/released/headers-0.1.tar.xz"
awk '/^```$/ && inside { exit } inside { print } /^```cpp$/ { inside = 1 }' "$root/README.md" >readme.cpp

TIMEFORMAT=%R
for cxx in ${CXX:-g++ clang++}; do
    for _ in {1..21}; do
        for headers in "$work" "$root"; do
            { time "$cxx" -std=c++20 -O2 -I "$headers/include" -c readme.cpp; } 2>&1
        done | xargs
    done | awk -v cxx="$cxx" '!old || $1 < old { old = $1 } !new || $2 < new { new = $2 }
        END { printf "%s compiles the README in %.2f s, against %.2f s: %.2f\n", cxx, new, old, new / old }'
done

for headers in "$work" "$root"; do
    "${CXX:-c++}" -std=c++20 -O2 -pthread -I "$headers/include" "$root/bench/bounded_loads.cpp" -o rate
    ./rate
done | xargs | awk '{ printf "BoundedLoads, millions a second: %.1f against %.1f on one thread (%.2fx), %.1f against %.1f on two (%.2fx)\n", $3, $1, $3 / $1, $4, $2, $4 / $2 }'
