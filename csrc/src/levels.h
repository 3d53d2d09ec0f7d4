/* Levels: the small, densely packed integers that the model codes in place of
 * a plane's keys.
 *
 * A map is a list of runs. Level first_level + n of a run stands for the keys
 * from first_key + (n << shift) on; which of them is told by the key's low
 * bits, stored raw. Gaps between runs cost nothing, so one form serves offset
 * data, fill values, sparse histograms and each power of two of a float. */
#ifndef CBIC_LEVELS_H
#define CBIC_LEVELS_H

#include "bits.h"
#include "layout.h"

enum {
    MAX_LEVELS = 1 << 22, /* floats hold these and their halves exactly */
    MAX_RUNS = 1 << 16,
    MAX_RUN_BYTES = 4 * MAX_NUMBER_BYTES,
    LEVEL_SCRATCH_BYTES = 32 * MAX_RUNS,
};

typedef struct {
    uint64_t first_key;
    uint32_t first_level;
    uint8_t shift;
    uint8_t zeros; /* of the low bits; they are not stored */
} level_run;

typedef struct {
    level_run *runs; /* MAX_RUNS + 1; the one after the last marks its end */
    int count;
    void *scratch;
} level_map;

typedef struct {
    void *keys;
    int32_t *levels;
    size_t count;
    sample_type type;
} plane_samples;

INLINE uint64_t key_at(int size, plane_samples plane, size_t i)
{
    return load_uint(size, (const uint8_t *)plane.keys + i * size);
}

static inline uint32_t level_count(const level_map *map)
{
    return map->runs[map->count].first_level;
}

static inline uint32_t run_length(const level_run *run)
{
    return run[1].first_level - run->first_level;
}

static inline void clear_runs(level_map *map)
{
    map->count = 0;
    map->runs[0].first_level = 0;
}

static inline void add_run(level_map *map, uint64_t first_key, uint32_t length, int shift,
                           int zeros)
{
    level_run *run = &map->runs[map->count++];
    *run = (level_run){first_key, run->first_level, shift, zeros};
    run[1].first_level = run->first_level + length;
}

/* Chooses a map, fills in the levels, and writes the map and the low bits.
 * With `verbatim`, keys below 2^16 are their own levels, as a library's index
 * needs. */
void cbic_write_levels(level_map *map, plane_samples plane, bool verbatim, bit_writer *writer);

/* Writes the map. If low bits must follow, it returns the place of their size,
 * which end_low_bits fills in. */
uint8_t *cbic_write_level_map(const level_map *map, int key_size, bit_writer *writer);

static inline void end_low_bits(uint8_t *size, bit_writer *writer)
{
    if (size)
        store_uint(4, size, finish_bits(writer) - size - 4);
}

/* Reads the map, and points `low_bits` at those. False if they are damaged. */
bool cbic_read_level_map(level_map *map, int key_size, bit_reader *reader,
                         bit_reader *low_bits);

/* Every level is below level_count(map). */
void cbic_restore_keys(const level_map *map, plane_samples plane, bit_reader low_bits);

/* Gives a reference's keys the nearest levels of another plane's map. */
void cbic_level_reference(const level_map *map, plane_samples reference);

/* The low bits of a plane coded against a reference, whose keys it mostly
 * shares wherever the levels agree. Reading takes the place of
 * cbic_restore_keys. */
void cbic_write_changed_bits(const level_map *map, plane_samples plane, plane_samples reference,
                             bit_writer *writer);
void cbic_read_changed_bits(const level_map *map, plane_samples plane, plane_samples reference,
                            bit_reader *reader);

/* What to add to a level to get its sample's value, or 0 if nothing does. */
float cbic_brightness_offset(const level_map *map, sample_type type);

#endif
