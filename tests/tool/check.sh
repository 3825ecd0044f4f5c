#!/usr/bin/env bash
# The program behind ./run, as a user calls it. Usage: check.sh PROGRAM CHECK
set -euo pipefail
program=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
seq 1 20000 | sed 's/^/user:/' >keys

fail() { echo "$*" >&2; exit 1; }
figures() { "$program" --nodes 4 --json "$@"; }

# prints EXPECTED COMMAND...; inside [ ], the status of a command substitution would be lost.
prints() {
    local output
    output=$("${@:2}")
    [ "$output" = "$1" ] || fail "${*:2}: \"$output\" is not \"$1\""
}

refused() {
    local words=$1 status=0
    shift
    "$program" "$@" >out 2>errors || status=$?
    ((status > 0 && status < 126)) || fail "$*: status $status"
    [ ! -s out ] || fail "$*: printed $(cat out)"
    [ "$(wc -l <errors)" -eq 1 ] || fail "$*: $(cat errors)"
    grep -q -- "$words" errors || fail "$*: $(cat errors)"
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

# extracts KEY: the file "log" is refused, and the command in the error gives that key.
extracts() {
    refused 'not keys alone.*--lines-are-keys' locate map.json --keys log
    local command
    command=$(sed 's/.*`\(.*\)`.*/\1/' errors)
    # jq is not among the tests' packages.
    if [[ $command == jq* ]] && ! type jq >/dev/null 2>&1; then return; fi
    prints "$1" bash -c "$command <log | sort -u"
}

records() {
    "$program" new map.json a b c
    printf '%7d /a.png\n' {30..1} >log
    extracts /a.png
    while IFS='~' read -r key line; do
        printf "$line\n%.0s" 1 2 3 >log
        extracts "$key"
        prints 3 grep -c . <("$program" locate map.json --keys <(printf '%s\n' "$line"{,,}) --lines-are-keys)
    done <<'END'
/a.png~10.0.0.1 - - [31/Dec/2026:07:00:22 +0000] "GET /a.png HTTP/1.1" 200 512
/a.png~::1 - bo [31/Dec/2026:07:00:22 +0000] "GET /a.png HTTP/2.0" 304 - "-" "Mozilla/5.0 (X11; Linux)"
/a.png~#Version: 1.0\n#Fields: date time cs-method cs-uri\n2026-12-31 07:00:22 GET /a.png
/a.png~GET /a.png 200 3ms
/a.png~2026-12-31T07:00:22Z,GET,/a.png,200
http://x/a~1798700422.123 5 10.0.0.1 TCP_MISS/200 512 GET http://x/a - DIRECT/x text/html
user:1~1798700000.107412 [0 127.0.0.1:60866] "SET" "user:1" "v" "EX" "60"
user:1~1) "user:1"
user:1~<28 get user:1
user:1~Dec  1 07:00:22 web1 app[12]: get user:1
user:1~<34>1 2026-12-31T07:00:22.003Z web1 app - - - user:1
user:1~2026-12-31T07:00:22+01:00 user:1
user:1~[2026-12-31 07:00:22,123] user:1
user:1~I1231 07:00:22.123456 12 cache.go:7] user:1
user:1~INFO miss user:1
user:1~1798700422,user:1
42~1798700422\t42
user:1~level=info msg="cache miss" key=user:1 took=3ms
user:1~{"op": "get", "request": {"key": "user:1"}}
user:1~["user:1","user:1"]
user:1~[\n  "user:1"\n]
user:1~[\n  {\n    "name": "user:1"\n  }\n]
user:1~"user:1"
7~[\n7\n]
END
    { printf '["k"' && printf ',"k"%.0s' {1..30000} && echo ']'; } >log
    extracts k
    printf '{"key":"a","n":1}\n' >log
    refused JSON show map.json --keys log --key-column 1
    echo '2026-12-31 07:00:22 get a' >log
    for command in compare 'show map.json' 'lose map.json' 'edit map.json --add d' replay 'diff map.json map.json --list'; do
        refused 'lines of a log' $command --keys - <log
    done

    while read -r key; do
        prints "$("$program" locate map.json "$key")" "$program" locate map.json --keys - <<<"$key"
    done <<'END'
https://example.com/a?b=1&c=2&at=2026-12-31T07:00:22Z
{user:1}:cart
{a}
{"id":1}:cart
{6f9619ff-8b86-d011-b42d-00c04fc964ff}
[::1]:6379
[draft] plan for May
10.0.0.1
00:11:22:33:44:55 eth0
Mary Ann van der Berg
GET /index.html
CN=Ann Lee, OU=People, DC=example
2026-12-31 holiday photo.jpg
Screenshot 2026-12-31 at 07.00.22.png
backup of db1 2026-12-31 07:00:22
sensor7:2026-12-31 07:00:22
2026-12-31T07:00:22Z|sensor7
2026-12-31 07:00:22,123
2026-12-31 07:00:22.5 +0000 UTC
12/31/2026 7:00:22 PM
Thu Dec 31 07:00:22 CET 2026
Thu, 31 Dec 2026 07:00:22 GMT
31/Dec/2026:07:00:22 +0000
2026-12-31 07:00:22 Europe/Paris
1798700422
END
    { echo '{"odd": 1}' && cat keys; } | figures --keys - | grep '"keys": 20001'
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
    figures --keys numbers >as_text
    if cmp -s as_text as_integers; then fail "--int-keys changes nothing"; fi
    printf 'a\n\n \nb\n\n' | figures --keys - 2>&1 >/dev/null | grep 'skipped 3 lines with an empty key'
    records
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
    refused 'not JSON' show - < <(yes user:42)
    refused 'not JSON' show - < <(yes '{"key": 1}')
    "$program" new - $(seq 5000) | "$program" show - --json | grep -c '"id"' | grep -x 5000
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

editing() {
    "$program" new map.json --kind ring a b c --weight c=2 --zone a=eu
    refused exists new map.json x
    refused 'the names are' new other.json --kind rnig a
    cp map.json original.json
    "$program" edit map.json --add d --dry-run | grep -E '^(1[6-9]|2[0-4])\.[0-9]+% of the hash space moves'
    "$program" edit map.json --add d --remove a --output next.json >moves
    refused 'not a member' edit map.json --remove z
    refused 'not a weight' edit map.json --weight a=heavy
    cmp map.json original.json
    "$program" diff map.json next.json | cmp - moves
    "$program" edit --add d map.json --remove a >/dev/null
    cmp map.json next.json
    "$program" show - --chart ring.svg <original.json | grep -E '^c +2 +(4[5-9]|5[0-4])\.[0-9]+% +50.00%'
    "$program" diff original.json next.json --chart moves.svg --ranges | grep -E '^a +d +\[[0-9]+, [0-9]+\]$' >/dev/null
    prints 3 grep -c 'of fair)' ring.svg
    prints 6 grep -c 'of fair)' moves.svg
    grep '>a to d<' moves.svg
    if grep '<path' ring.svg moves.svg; then fail "a ring of 160 vnodes is drawn"; fi
    "$program" new small.json --vnodes 8 a b c
    "$program" show small.json --chart ring.svg
    prints 3 grep -c '<path' ring.svg
    "$program" new latin.json $'caf\xe9\x9b'
    "$program" diff latin.json small.json | grep -F 'caf\xe9\x9b  a  '
    refused 'TLS' show rediss://127.0.0.1:1
    "$program" diff original.json next.json --replicas 2 --by-node | grep 'of all copies move'
    refused 'several zones' diff original.json next.json --replicas 2
    for kind in partitions partition_table; do
        zoned=(new - --kind $kind --replicas 2 a b c --zone a=x --zone b=x --zone c=y)
        refused 'by-zone.*by-node' "${zoned[@]}"
        "$program" "${zoned[@]}" --by-zone | "$program" locate - --keys keys --replicas 2 | grep -c c | grep -x 20000
        "$program" "${zoned[@]}" --by-node | "$program" locate - --keys keys --replicas 2 | grep -c c | grep -xE '1[234][0-9]{3}'
    done
    "$program" new many.json $(seq 30)
    "$program" new others.json $(seq 31 60)
    "$program" diff many.json others.json >out
    "$program" diff many.json others.json --json | sed -n 's/ *"fraction": //p' | sort -gr >flows
    prints 100 grep -cE '^[0-9]+ +[0-9]+ +[0-9.]+%$' out
    grep "^and $(($(wc -l <flows) - 100)) smaller flows" out
    prints "$(awk 'NR == 1 { printf "%.3f%%", $1 * 100 }' flows)" awk 'NR == 4 { print $3 }' out
    "$program" new hosts.json 0 1 2 3
    "$program" new cores.json --seed 7 0 1 2 3
    paste <("$program" locate hosts.json --keys keys) <("$program" locate cores.json --keys keys) | cut -f2,4 | sort -u >cells
    prints 16 grep -c . cells

    "$program" new tenants.json --directory --int-keys a b
    "$program" edit tenants.json --add c --add-dedicated vip --assign 7=vip | grep 'and 1 entries'
    prints $'7\tvip' "$program" locate tenants.json 007
    refused 'add-dedicated' edit tenants.json --assign 8=other
    refused 'still holds key 7' edit tenants.json --remove vip
    for map in "$MAPS"/*.json; do
        "$program" edit "$map" --output copy.json >/dev/null
        fingerprints=$(grep -o '"fingerprint": ".*"' "$map")
        prints "$fingerprints" grep -o '"fingerprint": ".*"' copy.json
        "$program" show "$map" --json | grep -F "${fingerprints##*$'\n'}"
    done
}

topics() {
    # Kafka's own tests hash these keys to -973932308 and -790332482. CRC-32's check value is 0xcbf43926.
    prints $'21\t'$(((-973932308 & 0x7fffffff) % 1000)) "$program" locate kafka:1000 21
    prints $'foobar\t'$(((-790332482 & 0x7fffffff) % 12)) "$program" locate kafka:12 foobar
    prints $'123456789\t'$((0xcbf43926 % 12)) "$program" locate librdkafka:12 123456789
    # A hash keeps its remainder for 12 of each 48 values.
    "$program" diff kafka:12 kafka:16 --keys keys | grep -E '^1[45][0-9]{3} of 20000 keys move \(7[45]\.'
    "$program" show librdkafka:3 --keys keys | grep -cE '^[012] +1 +3[234]\.' | grep -x 3
    cat keys keys | "$program" replay kafka:12 kafka:16 --keys - --json | grep -E '"misses": 3[45][0-9]{3},'
    refused 'text or bytes' locate kafka:12 --int-keys 7
    refused 'text or bytes' diff kafka:12 librdkafka:12 --keys keys --int-keys
    refused 'number of partitions' show kafka:many
    refused '1 or more partitions' show kafka:0
    refused 'no other node' lose kafka:12
}

locating() {
    "$program" new old.json cache-a cache-b cache-c
    "$program" new new.json cache-a cache-b cache-c cache-d
    prints $'user:42\tcache-b' "$program" locate old.json user:42
    prints $'-7\tcache-c' "$program" locate old.json --int-keys -- -7
    "$program" locate old.json user:42 --replicas 2 --json | grep -F '{"key":"user:42","nodes":["cache-b","cache-'
    "$program" locate old.json "$(printf 'a\tb\033\\\xc2\x9b')" "$(printf '\xff')" | cut -f1 >shown
    printf '%s\n' 'a\x09b\x1b\\\xc2\x9b' '\xff' | cmp - shown
    "$program" locate old.json --keys keys >old_owners
    "$program" locate new.json --keys - <keys >new_owners
    paste old_owners new_owners | awk -v OFS='\t' '$2 != $4 { print $1, $2, $4 }' >expected
    [ -s expected ]
    "$program" diff old.json new.json --keys keys --list | cmp - expected
    "$program" diff old.json new.json --keys keys --chart counted.svg
    "$program" diff old.json new.json --keys - --list --chart listed.svg <keys | cmp - expected
    cmp counted.svg listed.svg
    "$program" diff old.json new.json --keys keys --replicas 3 | grep -E '^1[45][0-9]{3} copies of 20000 keys move'
    { "$program" locate old.json --keys keys 2>errors || true; } | head -1 | grep '^user:1\s'
    [ ! -s errors ]
    if "$program" locate old.json --keys keys >/dev/full 2>errors; then fail "a full disk goes unnoticed"; fi
    "$program" locate "$MAPS/compound_range_map.json" '["9324454920402081455", -5]' | grep -E '\s3$'
    "$program" locate old.json '[1,2]' | grep '^\[1,2\]'
    refused 'either' locate old.json
    refused 'not expected' lokate old.json
    "$program" --version | grep -E '^shardring [0-9]+\.[0-9]+\.[0-9]+$'
    commands=$("$program" --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p')
    grep -x locate <<<"$commands"
    for command in $commands; do
        "$program" "$command" --help | grep "^Example: shardring $command"
    done
    topics
}

foreign_maps() {
    printf 'one:\n  listen: x\n  servers:\n   - a:11211:1\ntwo:\n  distribution: modula\n  servers: [b:1:1]\n' >pools.yml
    "$program" show twemproxy:pools.yml#one | grep '^a:11211 '
    refused 'add #NAME' show twemproxy:pools.yml
    refused 'pools.yml: line 6: cannot reproduce "distribution: modula"' show twemproxy:pools.yml#two
    printf 'http {\n upstream a { hash ${x}y consistent; # }\n  server "app1";\n }\n upstream b {\n server x down; }\n}\n' >nginx.conf
    prints $'key\tapp1' "$program" locate nginx:nginx.conf#a key
    refused 'nginx.conf: line 6: cannot reproduce a server with "down"' show nginx:nginx.conf#b
    cat >ring.txt <<'END'

Datacenter: dc1
==========
Address    Rack   Status State   Load       Owns     Token
                                                     3074457345618258602
10.0.0.1   r1     Up     Normal  1.2 MiB    ?        -9223372036854775808
10.0.0.2   r1     Down   Normal  ?          33.33%   -3074457345618258603
10.0.0.3   r1     Up     Normal  98.1 KiB   33.33%   3074457345618258602

  Warning: "nodetool ring" is used to output all the tokens of a node.
END
    # The token of the bigint 1 is 6292367497774912474, and so it wraps.
    prints $'1\t10.0.0.1\t10.0.0.2' "$program" locate cassandra:ring.txt#dc1=2 --int-keys 1 --replicas 2
    { cat ring.txt && printf 'Datacenter: dc9\n10.9.0.1 r1 Up Normal ? ? 7000000000000000000\n'; } >two.txt
    prints $'1\t10.0.0.1' "$program" locate cassandra:two.txt#dc1=2 --int-keys 1
    refused 'does not show' locate cassandra:ring.txt key --replicas 2
    refused 'datacenter "dc2"' show cassandra:ring.txt#dc2=1
    sed 's/Down   Normal/Up     Joining/' ring.txt >joining.txt
    refused 'line 7: cannot reproduce a node that is "Joining"' show cassandra:joining.txt
    sed 's/r1     Down/ap-southeast-2aDown/' ring.txt >long.txt
    "$program" show cassandra:long.txt | grep '^10.0.0.2 '
    sed 's/^10.0.0.2.*/10.0.0.2 r1/' ring.txt >broken.txt
    refused 'line 7: this is not a whole line' show cassandra:broken.txt
    head -7 ring.txt >short.txt
    refused 'cut short' show cassandra:short.txt
    cat >dump.conf <<'END'
nginx: configuration file /etc/nginx/nginx.conf test is successful
# configuration file /etc/nginx/nginx.conf:
http {
    upstream u { hash $uri consistent; include pool/*.conf; }
    init_by_lua_block { t = { "}", [=[ } ]=] } -- don't }
    }
}
stream { upstream u { hash $remote_addr consistent; server tcp:1; } }

# configuration file /etc/nginx/pool/a.conf:
server app1;
END
    prints $'key\tapp1' "$program" locate nginx:dump.conf#http/u key
    prints $'key\ttcp:1' "$program" locate nginx:dump.conf#stream/u key
    refused '#stream/NAME' show nginx:dump.conf#u
}

tables() {
    "$program" new old.json a b c
    "$program" edit old.json --add d --output new.json
    moves() { "$program" diff old.json new.json --json --keys "$@"; }
    { echo 'op,key,size' && awk '{ print "get," $0 "," NR }' keys; } >clean.csv
    moves clean.csv --key-column key --size-column size >clean
    size=$("$program" diff old.json new.json --keys keys --list | awk -F '[:\t]' '{ sum += $2 } END { print sum }')
    grep "\"moved_size\": $size," clean
    grep '"total_size": 200010000,' clean
    { printf '\xef\xbb\xbfExport, March\r\n\r\n' && sed 's/,/;/g; s/[^;]*/"&"/2; s/$/\r\n;;\r/' clean.csv; } >saved.csv
    tr , '\t' <clean.csv >clean.tsv
    tail -n +2 clean.csv >bare
    for file in clean.csv saved.csv clean.tsv bare; do moves $file --key-column 2 --size-column 3 | cmp - clean; done
    moves - --key-column KEY --size-column size <saved.csv | cmp - clean
    moves bare 2>&1 >/dev/null | grep 'looks like a table'
    "$program" diff old.json new.json --keys clean.csv --key-column key --size-column size --replicas 2 --json |
        grep '"total_size": 400020000'
    "$program" --nodes 4 --keys clean.csv --key-column key --size-column size | grep -E '^modulo +[0-9.]+% +(79|80)\.[0-9]+% +20.00%'
    printf 'key,n\n"a,""b""\nc",1\n' >quoted.csv
    "$program" locate old.json --keys quoted.csv --key-column key | grep -F 'a,"b"\x0ac'

    refused '1 "op", 2 "key", 3 "size"' show old.json --keys clean.csv
    refused 'no column "name"' show old.json --keys clean.csv --key-column name
    while IFS='|' read -r text words; do
        printf "$text" >bad.csv
        header=(--header)
        [[ $text == key* ]] || header=()
        refused "$words" show old.json --keys bad.csv --key-column 1 --size-column 2 "${header[@]}"
    done <<'END'
key,size\na,1\nb,c,2\n|line 3 .* has 3 columns
key,size\na,1\n,2\n|line 3 .* no key
key,size\na,1\nb,2 KB\n|size "2 KB"
key;size\na;1\nb;1.234\n|size "1.234"
key,size\na,1\n"b,2\nc,3\n|line 3 .* not closed
a;b,1\nc;d,2\n|--delimiter
a 1\nb 2\n|--delimiter
key,size\na,1\nb,2\nTotal,3\n|row of totals
Keys, May 5\nkey,size\na,1\n|may be a header
END
    for text in 'op,key,n\nget,user:1,1' 'get,ann,none\nget,bob,1' 'region,name,2026\neu,bob,7' 'col1,col2\n1,user:1'; do
        refused '--header or --no-header' show old.json --keys - --key-column 2 < <(printf "$text")
    done
    printf 'get,ann,5\nget,bob,7\n' | "$program" locate old.json --keys - --key-column 2 | grep -c . | grep -x 2
    printf 'a,-\nb,5\n' | moves - --key-column 1 --size-column 2 | tr -d ' \n' | grep '"keys":2,.*"total_size":5,'
    printf 'key\na\n""\nb\n' | moves - --key-column key 2>&1 >/dev/null | grep 'skipped 1 line with'
    echo '::1 - - [31/Dec/2026:07:00:22 +0000] "GET /a HTTP/1.1" 200 9' |
        moves - --delimiter ' ' --key-column 6 --size-column 8 | grep '"total_size": 9,'
    printf 'key\nuser:1\n' >one.csv
    refused 'may be a header' show old.json --keys one.csv
    prints $'user:1\t'"$("$program" locate old.json user:1 | cut -f2)" "$program" locate old.json --keys one.csv --header
}

what_if() {
    "$program" new old.json a
    "$program" new new.json b
    misses() { "$program" replay old.json new.json --json --keys - "$@" | grep -E '^  "misses' | tr -dc '0-9,'; }
    # With the change, with none, and with a transition.
    printf '%s\n' x y x y x y | prints 4,2,2, misses
    printf '%s\n' x y x y x y | prints 3,2,2, misses --at 5
    printf '%s\n' x y x z x y x z | prints 6,5,4, misses --capacity 2
    printf '%s\n' x,0 y,0 x,2 y,2 x,2 y,2 | prints 4,4,3, misses --key-column 1 --size-column 2 --capacity 3 --at 4
    refused 'only 20000 requests' replay old.json new.json --keys keys --at 20000
    refused 'next to no key repeats.*--lines-are-keys' replay old.json new.json --keys - < <(cat keys && head -9 keys)
    prints 20000,20000,20000, misses --lines-are-keys <keys
    # The keys repeat, though the cache is too small to see it.
    cat keys keys | prints 40000,40000,39990, misses --capacity 10
    cat keys keys | "$program" replay --nodes 4 --to 5 --keys - --chart replay.svg | tee out
    grep -E '^modulo +3[56][0-9]{3} +1[56][0-9]{3} ' out
    grep -E '^ring with a transition +20000 +0 ' out
    prints 4 grep -c '<polyline' replay.svg

    "$program" new zoned.json a b c --zone a=x --zone b=x --zone c=y
    "$program" lose zoned.json --keys keys | grep -E '^x +[0-9.]+% +c +[0-9.]+% +100.00% +3.000$'
    echo 'id 127.0.0.1:1@2 master - 0 0 1 connected 0-16383' >nodes.conf
    refused 'its replica.*shardring show' lose redis-cluster:nodes.conf
    "$program" compare --vnodes 160,640 --nodes 10 | grep -E '^640 .* KiB +6[0-9.]+%$'
}

stores() {
    cp -R "$MAPS/store" store
    "$program" history store | cut -f1,4 | grep -P '^2\tgrow$'
    "$program" status store | grep 'migrating, 1 of 4 transfers cut over'
    "$program" show store@1 | grep '^ring of 2 nodes'
    seq -f 'key:%g' 0 599 | "$program" locate store --keys - >owners
    prints 68 grep -c 'c$' owners
    refused 'no version 9' show store@9
    refused 'no store' history missing
    refused 'holds a password' history redis://user:secret@127.0.0.1:1
    refused 'use migrate' edit store --add d
    [ ! -e missing ]

    # A Redis cluster file gives for whole keys what its bare store gives for their tags.
    echo '{"store": "store", "shards": [{"id": "a", "url": "redis://127.0.0.1:1"}]}' >cluster.json
    "$program" edit store --add d --output next.json
    seq 0 599 | awk '{ print "t" $1 % 30 }' >tags
    awk '{ print "{" $0 "}:" NR }' tags >tagged
    for command in 'show @' 'lose @' 'diff @ next.json' 'diff @ next.json --replicas 2' 'edit @ --add d --dry-run'; do
        "$program" ${command/@/store} --keys - <tags >expected
        "$program" ${command/@/cluster.json} --keys - <tagged | cmp - expected
    done
    "$program" diff store next.json --keys tags --list >expected
    "$program" diff cluster.json next.json --keys tagged --list | sed 's/^{\(.*\)}:[0-9]*/\1/' | cmp - expected
    cat tagged tagged | "$program" replay cluster.json next.json --keys - --json | grep "\"misses\": $((600 + $(wc -l <expected))),"

    echo '{"store": "store", "shards": [{"id": "a", "url": "postgresql:///a"}], "tenants": "uuid", "tables": []}' >uuids.json
    seq -f 'abcdef00-0000-0000-0000-%012g' 200 >lower
    "$program" diff store next.json --keys lower --list >expected
    tr a-f A-F <lower | "$program" diff uuids.json next.json --keys - --list | cmp - expected
}

# figure NAME FILE: a number at the top level of the tool's JSON.
figure() { sed -n "s/^  \"$1\": \([^,]*\),*$/\1/p" "$2"; }
holds() { awk "BEGIN { exit !($1) }" || fail "$1 does not hold"; }
fullest() { "$program" locate "$@" | cut -f 2 | sort | uniq -c | sort -n | awk 'END { print $1 }'; }

balancing() {
    "$program" new map.json a b c 'd<&>'
    # Every key once, and 100 of one node's keys 40 times more.
    "$program" locate map.json --keys keys | awk '{ print $1 } $2 == "a" && ++n <= 100 { for (i = 0; i < 40; ++i) print $1 }' >requests
    "$program" balance map.json --keys - --output new.json --json --chart chart.svg <requests >out
    holds "$(figure peak_before out) > 1.3 && $(figure peak_after out) < 1.05 && int($(figure total out) + 0.5) == 24000"
    holds "$(fullest new.json --keys requests) < 1.05 * 6000"
    grep -q 'd&#60;&#38;&#62;' chart.svg

    "$program" balance map.json --keys requests --complete --output new.json --json >out
    grep "\"after\": $(fullest new.json --keys requests),*$" out
    "$program" diff map.json new.json --keys requests | grep "^$(figure moved_load out) of 24000 keys move"
    "$program" balance new.json --keys requests --complete --output same.json | grep '^nothing moves'
    cmp new.json same.json
    "$program" balance map.json --keys requests --complete --output - | cmp - new.json
    "$program" balance map.json --keys requests --budget 0.02 --output new.json --json >out
    holds "$(figure moved_load out) > 0 && $(figure moved_load out) <= 480"
    prints true figure budget_ran_out out

    awk '{ print; print "star" }' keys | "$program" balance map.json --keys - --output new.json >out
    grep -A 1 '^too heavy' out | grep '"star" .* 50.00%'

    "$program" new listed.json a b c --directory
    "$program" edit listed.json --add-dedicated big --assign star=big
    awk '{ print; print "star" }' keys | "$program" balance listed.json --keys - --output new.json >out
    grep -E '^big +20000 +20000 +- +-$' out
    [ "$(grep -cE '^[abc] .* (0\.9.|1\.0.)$' out)" -eq 3 ]

    "$program" new fleet.json $(seq -f 'n%g' 50)
    "$program" balance fleet.json --output new.json | grep 'emptiest of 50 nodes'
    "$program" balance new.json --output same.json --json >out
    holds "$(figure peak_before out) <= 1.03"

    # A cluster file says how keys are routed.
    "$program" new plain.json a b c
    cp -R "$MAPS/store" store
    seq 0 599 | awk '{ print $1 * $1 % 97 }' >tags
    "$program" balance store@1 --keys tags --complete --output expected.json
    echo '{"store": "store", "shards": [{"id": "a", "url": "redis://127.0.0.1:1"}]}' >cluster.json
    awk '{ print "{" $0 "}:" NR }' tags | "$program" balance cluster.json@1 --keys - --complete --output - | cmp - expected.json
    "$program" balance plain.json --keys tags --int-keys --complete --output new.json --json >out
    grep "\"after\": $(fullest new.json --keys tags --int-keys),*$" out

    "$program" new jump.json a b --kind jump
    refused '[Rr]ing[ ,<]' balance jump.json --output none.json
    refused 'not a budget' balance map.json --budget 10 --output none.json
    refused 'requires --keys' balance map.json --complete --output none.json
    awk 'BEGIN { print "key,hits" } { print $1 "," NR }' keys >totals.csv
    refused 'may be totals' balance map.json --keys totals.csv --key-column key --size-column hits --output none.json
    "$program" balance map.json --keys totals.csv --key-column key --size-column hits --requests --output new.json
    refused 'output is required' balance map.json
    refused 'not a map' balance map.json --keys keys --output keys
    refused 'not a map' balance cluster.json --output cluster.json
    sed 's/.*/{"key": "&"}/' keys >log
    refused JSON balance map.json --keys log --output none.json
    [ ! -e none.json ]
}

"$2"
