"""The ring as docs/mapping.md specifies it. Usage: reference.py ring.txt"""
import bisect, fractions, sys, xxhash

def ring(nodes, vnodes, hasher):
    points = sorted((hasher(b"%s#%d" % (name, i)), name) for name, weight in nodes
                    for i in range(max(1, (vnodes * weight + 500_000) // 1_000_000)))
    return lambda h: points[bisect.bisect_left(points, (h, b"")) % len(points)][1]

def millionths(text):
    return max(1, int(fractions.Fraction(float(text)) * 1_000_000 + fractions.Fraction(1, 2)))

def key_bytes(fields):
    word = lambda number: (number % 2**64).to_bytes(8, "little")
    parts = [word(int(f[4:])) if f.startswith(b"int:") else f[5:] for f in fields]
    return parts[0] if len(parts) == 1 else b"".join(word(len(p)) + p for p in parts)

def replay(path, schemes):
    for verb, *words in (line.split() for line in open(path, "rb")):
        if verb == b"map":
            function = {b"xxh3": xxhash.xxh3_64_intdigest, b"xxh64": xxhash.xxh64_intdigest}[words[1]]
            hasher = lambda data, seed=int(words[2]): function(data, seed)
            nodes = [(name, millionths(weight)) for name, weight in (w.split(b"=") for w in words[4:])]
            owner = schemes[words[0].decode()](nodes, int(words[3]), hasher)
        elif verb == b"key":
            assert owner(hasher(key_bytes(words[1:]))) == words[0], words
        else:
            owners = b"".join(owner(hasher(b"key:%d" % i)) for i in range(int(words[0])))
            assert xxhash.xxh3_64_intdigest(owners) == int(words[1]), words

if __name__ == "__main__":
    replay(sys.argv[1], {"ring": ring})
