/* The program behind the page's sample: it makes up a text, counts its words and sorts them by frequency. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { TEXT_SIZE = 1 << 20, SLOTS = 1 << 16, VOCABULARY = 30000 };

struct word {
    const char *text;
    uint32_t length;
    uint32_t count;
};

static char text[TEXT_SIZE + 16];
static struct word table[SLOTS];
static struct word sorted[SLOTS];

static inline uint32_t next_random(uint32_t *state) {
    *state = *state * 1664525 + 1013904223;
    return *state >> 8;
}

/* As in a real language, a few words are most of the text. */
__attribute__((noinline)) void make_text(uint32_t seed) {
    char *out = text;
    while (out < text + TEXT_SIZE) {
        uint32_t rank = next_random(&seed) % (1 + next_random(&seed) % VOCABULARY);
        rank >>= next_random(&seed) % 12;
        uint32_t spelling = rank;
        for (uint32_t letters = 2 + rank % 7; letters > 0; letters--)
            *out++ = 'a' + next_random(&spelling) % 26;
        *out++ = next_random(&seed) % 10 == 0 ? '\n' : ' ';
    }
    *out = 0;
}

static inline int is_letter(char c) {
    return c >= 'a' && c <= 'z';
}

static inline int same(const struct word *word, const char *start, uint32_t length) {
    if (word->length != length)
        return 0;
    for (uint32_t at = 0; at < length; at++)
        if (word->text[at] != start[at])
            return 0;
    return 1;
}

static inline struct word *find(const char *start, uint32_t length, uint32_t hash) {
    for (uint32_t slot = hash % SLOTS;; slot = (slot + 1) % SLOTS) {
        struct word *word = &table[slot];
        if (word->text == NULL) {
            word->text = start;
            word->length = length;
            return word;
        }
        if (same(word, start, length))
            return word;
    }
}

__attribute__((noinline)) uint32_t count_words(const char *at) {
    uint32_t lines = 0;
    while (*at) {
        if (*at == '\n')
            lines++;
        if (!is_letter(*at)) {
            at++;
            continue;
        }
        const char *start = at;
        uint32_t hash = 2166136261u;
        while (is_letter(*at))
            hash = (hash ^ *at++) * 16777619u;
        find(start, at - start, hash)->count++;
    }
    return lines;
}

int by_count(const struct word *a, const struct word *b) {
    return a->count > b->count;
}

int by_length(const struct word *a, const struct word *b) {
    return a->length > b->length;
}

/* Shell's sort. The comparison is an indirect call, with two targets. */
__attribute__((noipa)) void sort(struct word *words, int size, int (*before)(const struct word *, const struct word *)) {
    for (int gap = size / 3 + 1;; gap = gap / 3 + 1) {
        for (int next = gap; next < size; next++) {
            struct word word = words[next];
            int at = next;
            for (; at >= gap && before(&word, &words[at - gap]); at -= gap)
                words[at] = words[at - gap];
            words[at] = word;
        }
        if (gap == 1)
            return;
    }
}

int main(int argc, char **argv) {
    int rounds = argc > 1 ? atoi(argv[1]) : 300;
    uint64_t lines = 0, hits = 0;
    for (int round = 0; round < rounds; round++) {
        make_text(round);
        for (int pass = 0; pass < 3; pass++)
            lines += count_words(text);
        int size = 0;
        for (int slot = 0; slot < SLOTS; slot++) {
            if (table[slot].text)
                sorted[size++] = table[slot];
            table[slot] = (struct word){0};
        }
        sort(sorted, size / 2, by_length);
        sort(sorted, size, by_count);
        hits += sorted[0].count;
    }
    printf("%llu lines; the commonest word came %llu times\n", (unsigned long long)lines, (unsigned long long)hits);
    return 0;
}
