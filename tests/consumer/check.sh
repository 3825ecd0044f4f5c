#!/usr/bin/env bash
# Builds and runs the README's program outside the source tree.
# Usage: check.sh find_package|add_subdirectory|FetchContent|pkg-config|include|cpack VERSION
set -euo pipefail
way=$1 version=$2
root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

mkdir library
cp -R "$root"/{CMakeLists.txt,CMakePresets.json,LICENSE,cmake,include} library
cp -R "$root/tests/consumer/project" project
{
    awk '/^```$/ && inside { exit } inside { print } /^```cpp$/ { inside = 1 }' "$root/README.md"
    echo "static_assert(SHARDRING_VERSION == $(echo "$version" | awk -F. '{ print $1 * 10000 + $2 * 100 + $3 }'));"
} >project/main.cpp

with_cmake() {
    cmake -S project -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DXXHASH_INCLUDE_DIR="$XXHASH" "$@"
    cmake --build build
    # None of our tests, flags, options or other dependencies may reach a consumer.
    ctest --test-dir build -N | grep 'Total Tests: 0'
    [ "$(grep -c '"command"' build/compile_commands.json)" = 1 ]
    if grep -e ' -W' -e ' -O' -e ' -D' build/compile_commands.json ||
        grep -e '^SHARDRING_' -e '^Catch2' -e '^CLI11' -e '^nlohmann' -e '^CMAKE_BUILD_TYPE:STRING=.' build/CMakeCache.txt; then
        exit 1
    fi
    mv build/consumer consumer
}

# Moved afterwards, since an install must work wherever it is unpacked.
install_library() {
    cmake -S library --preset install -DXXHASH_INCLUDE_DIR="$XXHASH"
    cmake --install library/build/install --prefix first
    mv first prefix
    rm -rf library
}

case $way in
    find_package)
        install_library
        with_cmake -DCMAKE_PREFIX_PATH="$work/prefix"
        ;;
    cpack)
        cmake -S library --preset install -DXXHASH_INCLUDE_DIR="$XXHASH"
        cpack --config library/build/install/CPackConfig.cmake
        rm -rf library _CPack_Packages
        tar -xzf "shardring-$version.tar.gz"
        with_cmake -DCMAKE_PREFIX_PATH="$work/shardring-$version"
        ;;
    add_subdirectory)
        with_cmake -DWAY="$way" -DFROM="$work/library"
        ;;
    FetchContent)
        git -C library init -q -b main
        git -C library add .
        git -C library -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm library
        with_cmake -DWAY="$way" -DFROM="file://$work/library"
        ;;
    pkg-config)
        install_library
        export PKG_CONFIG_PATH=$work/prefix/share/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
        [ "$(pkg-config --modversion shardring)" = "$version" ]
        read -ra flags <<<"$(pkg-config --cflags --libs shardring)"
        "$CXX" -std=c++20 project/main.cpp "${flags[@]}" -o consumer
        ;;
    include)
        "$CXX" -std=c++20 -I library/include -idirafter "$XXHASH" project/main.cpp -o consumer
        ;;
esac
./consumer | grep 'cache-'
