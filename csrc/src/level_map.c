/* Storing a level map, and turning levels back into keys. */
#include "levels.h"

/* Gaps are told as changes, since a sparse histogram's are much alike. */
uint8_t *cbic_write_level_map(const level_map *map, int key_size, bit_writer *writer)
{
    bool has_low_bits = false, has_shifts = false;
    for (int i = 0; i < map->count; i++) {
        has_shifts |= map->runs[i].shift;
        has_low_bits |= map->runs[i].shift > map->runs[i].zeros;
    }
    put_number(writer, map->count - 1);
    if (key_size > 2)
        put_bits(writer, has_shifts, 1);

    uint64_t end = 0, last_gap = 0;
    for (const level_run *run = map->runs; run < map->runs + map->count; run++) {
        put_signed(writer, run->first_key - end - last_gap);
        put_number(writer, run_length(run) - 1);
        if (has_shifts)
            put_bits(writer, run->shift | run->zeros << 6, 12);
        last_gap = run == map->runs ? 0 : run->first_key - end;
        end = run->first_key + ((uint64_t)run_length(run) << run->shift);
    }
    if (!has_low_bits)
        return NULL;
    writer->next = finish_bits(writer) + 4;
    return writer->next - 4;
}

bool cbic_read_level_map(level_map *map, int key_size, bit_reader *reader, bit_reader *low_bits)
{
    uint64_t last_run = get_number(reader), end = 0, last_gap = 0;
    bool has_shifts = key_size > 2 && get_bits(reader, 1), has_low_bits = false;
    uint32_t most_levels = key_size > 2 ? MAX_LEVELS : 1u << 8 * key_size;
    if (last_run >= MAX_RUNS)
        return false;

    clear_runs(map);
    for (uint64_t i = 0; i <= last_run; i++) {
        uint64_t gap = last_gap + get_signed(reader), last_level = get_number(reader);
        int shift = has_shifts ? get_bits(reader, 6) : 0,
            zeros = has_shifts ? get_bits(reader, 6) : 0;
        if (last_level >= most_levels - level_count(map) || zeros > shift || overran(reader))
            return false;
        add_run(map, end + gap, last_level + 1, shift, zeros);
        has_low_bits |= shift > zeros;
        last_gap = i ? gap : 0;
        end += gap + ((last_level + 1) << shift);
    }

    *low_bits = (bit_reader){0};
    if (!has_low_bits)
        return true;
    const uint8_t *size = get_bytes(reader, 4);
    if (!size)
        return false;
    low_bits->size = load_uint(4, size);
    low_bits->bytes = get_bytes(reader, low_bits->size);
    return low_bits->bytes;
}

INLINE void restore_narrow(int size, const level_map *map, plane_samples plane)
{
    uint16_t *key_of = map->scratch;
    for (const level_run *run = map->runs; run < map->runs + map->count; run++)
        for (uint32_t i = 0; i < run_length(run); i++)
            key_of[run->first_level + i] = run->first_key + i;
    for (size_t i = 0; i < plane.count; i++)
        store_uint(size, (uint8_t *)plane.keys + i * size, key_of[plane.levels[i]]);
}

INLINE void restore_wide(int size, const level_map *map, plane_samples plane,
                         bit_reader low_bits)
{
    /* The first run that each block of levels can be in. */
    uint16_t *run_of = map->scratch;
    int block_bits = MAX(bit_length(level_count(map) - 1) - 16, 0);
    uint32_t block = 0;
    for (int run = 0; run < map->count; run++)
        for (uint32_t end = CEIL_DIV(map->runs[run + 1].first_level, 1u << block_bits);
             block < end; block++)
            run_of[block] = run;

    const level_run *runs = map->runs;
    for (size_t i = 0; i < plane.count; i++) {
        uint32_t level = plane.levels[i];
        const level_run *run = runs + run_of[level >> block_bits];
        while (__builtin_expect(level >= run[1].first_level, 0))
            run++;
        uint64_t key = run->first_key + ((uint64_t)(level - run->first_level) << run->shift);
        if (low_bits.size)
            key += get_bits(&low_bits, run->shift - run->zeros) << run->zeros;
        store_uint(size, (uint8_t *)plane.keys + i * size, key);
    }
}

INLINE void restore_keys(int size, const level_map *map, plane_samples plane,
                         bit_reader low_bits)
{
    uint64_t first_key = map->runs[0].first_key;
    if (map->count == 1 && !map->runs[0].shift)
        for (size_t i = 0; i < plane.count; i++)
            store_uint(size, (uint8_t *)plane.keys + i * size,
                       first_key + (uint32_t)plane.levels[i]);
    else if (size <= 2)
        restore_narrow(size, map, plane);
    else
        restore_wide(size, map, plane, low_bits);
}

void cbic_restore_keys(const level_map *map, plane_samples plane, bit_reader low_bits)
{
    FOR_SAMPLE_SIZE(plane.type.size, restore_keys, map, plane, low_bits);
}

float cbic_brightness_offset(const level_map *map, sample_type type)
{
    /* Three runs are the body of the data and a stray value at each end. */
    if (type.is_float || map->count > 3)
        return 0;
    const level_run *body = map->runs;
    for (const level_run *run = body; run < map->runs + map->count; run++)
        if (run_length(run) > run_length(body))
            body = run;

    return body->shift
               ? 0
               : (float)(int64_t)(body->first_key - key_of_zero(type) - body->first_level);
}
