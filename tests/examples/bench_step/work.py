"""Work for CPython: objects, dictionaries, strings, sorting and recursion."""

import random
import sys


class Node:
    def __init__(self, key):
        self.key = key
        self.left = self.right = None


def insert(node, key):
    if node is None:
        return Node(key)
    if key < node.key:
        node.left = insert(node.left, key)
    else:
        node.right = insert(node.right, key)
    return node


def depth(node):
    return 0 if node is None else 1 + max(depth(node.left), depth(node.right))


total = 0
for round in range(int(sys.argv[1])):
    source = random.Random(round)
    words = [f"w{source.randrange(2000):x}" for _ in range(3000)]
    counts, tree = {}, None
    for word in " ".join(words).upper().split():
        counts[word] = counts.get(word, 0) + 1
        tree = insert(tree, word)
    total += depth(tree) + len(sorted(counts.items(), key=lambda item: -item[1]))
print(total)
