"""Usage: kafka_partitions.py KEY_FILE PARTITIONS...

For each size of topic, prints the partition of every key. The file has a key on each line, in hex.
"""
import sys

from kafka.partitioner.default import DefaultPartitioner

with open(sys.argv[1]) as file:
    keys = [bytes.fromhex(line) for line in file]
for count in sys.argv[2:]:
    partitions = list(range(int(count)))
    for key in keys:
        print(DefaultPartitioner()(key, partitions, partitions))
