/* The part of two_files.c that is inlined from another file. */

static inline unsigned long mix(unsigned long state) {
    return state * 6364136223846793005u + (state >> 29);
}
