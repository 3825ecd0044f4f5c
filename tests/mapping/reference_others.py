"""The other schemes as docs/mapping.md specifies them. Usage: reference_others.py others.txt"""
import heapq, sys
from fractions import Fraction
from reference import replay

WORD = 2**64

def mix(x):
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % WORD
    x = (x ^ x >> 27) * 0x94D049BB133111EB % WORD
    return x ^ x >> 31

def slot(h, count):
    return (h >> 32) * count >> 32

def modulo(nodes, _size, _hasher):
    return lambda h: nodes[h % len(nodes)][0]

def jump(nodes, _size, _hasher):
    def owner(h):
        following = 0
        while following < len(nodes):
            bucket, h = following, (h * 2862933555777941757 + 1) % WORD
            following = (bucket + 1) * 2**31 // ((h >> 33) + 1)
        return nodes[bucket][0]
    return owner

def cost(draw):
    zeros = 64 - (draw | 1).bit_length()
    m, fraction = (draw | 1) << zeros >> 32, 0
    for _ in range(32):
        bit = m * m >> 63
        m, fraction = m * m >> (31 + bit), 2 * fraction + bit
    return (zeros + 1) * 2**32 - fraction

def rendezvous(nodes, _size, hasher):
    def bid(h, name, weight):
        draw = mix(h ^ mix(hasher(name)))
        return Fraction(cost(draw), weight), -draw, name
    return lambda h: min(bid(h, *node) for node in nodes)[2]

def quotas(nodes, size):
    total = sum(weight for _, weight in nodes)
    quota = {name: weight * size // total for name, weight in sorted(nodes)}
    order = sorted((quota[name] > 0, -(weight * size % total), name)
                   for name, weight in nodes if weight * size % total)
    for _, _, name in order[:size - sum(quota.values())]:
        quota[name] += 1
    return quota

def partition_table(nodes, size, _hasher):
    table = [name for name, count in quotas(nodes, size).items() for _ in range(count)]
    return lambda h: table[slot(h, size)]

def maglev(nodes, size, hasher):
    quota, table = quotas(nodes, size), {}
    at = {name: hasher(name + b"#0") % size for name in quota}
    for turn in range(size):
        for name in (name for name in quota if quota[name] > turn):
            while at[name] in table:
                at[name] = (at[name] + hasher(name + b"#1") % (size - 1) + 1) % size
            table[at[name]] = name
    return lambda h: table[slot(h, size)]

def partitions(nodes, size, hasher):
    claims, table = [], {}
    for name, weight in nodes:
        state, period = mix(hasher(name)), 2**60 // weight
        heapq.heappush(claims, (mix(state) * period >> 64, name, state, period))
    while len(table) < size:
        time, name, state, period = claims[0]
        state = (state + 0x9E3779B97F4A7C15) % WORD
        table.setdefault(slot(mix(state), size), name)
        heapq.heapreplace(claims, (time + period, name, state, period))
    return lambda h: table[slot(h, size)]

if __name__ == "__main__":
    replay(sys.argv[1], {f.__name__: f for f in (modulo, jump, rendezvous, maglev, partitions, partition_table)})
