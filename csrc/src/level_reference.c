/* A reference frame, seen through the level map of the plane that uses it. */
#include "levels.h"

/* The last run that starts at or below `value`, or the first. */
INLINE const level_run *find_run(const level_map *map, bool by_key, uint64_t value)
{
    const level_run *run = map->runs;
    for (int count = map->count; count > 1; count -= count / 2) {
        const level_run *middle = run + count / 2;
        run = (by_key ? middle->first_key : middle->first_level) <= value ? middle : run;
    }
    return run;
}

INLINE int32_t nearest_level(const level_map *map, uint64_t key)
{
    const level_run *run = find_run(map, true, key);
    uint64_t along = (MAX(key, run->first_key) - run->first_key) >> run->shift;
    return run->first_level + MIN(along, run_length(run) - 1);
}

INLINE void level_reference(int size, const level_map *map, plane_samples reference)
{
    /* With many runs, it is quicker to search once for each key than for each sample. */
    size_t keys = size <= 2 ? (size_t)1 << 8 * size : SIZE_MAX;
    if (map->count > 2 && keys < reference.count) {
        int32_t *level_of = memset(map->scratch, -1, keys * sizeof *level_of);
        for (size_t i = 0; i < reference.count; i++) {
            uint64_t key = key_at(size, reference, i);
            if (level_of[key] < 0)
                level_of[key] = nearest_level(map, key);
            reference.levels[i] = level_of[key];
        }
        return;
    }
    for (size_t i = 0; i < reference.count; i++)
        reference.levels[i] = nearest_level(map, key_at(size, reference, i));
}

void cbic_level_reference(const level_map *map, plane_samples reference)
{
    FOR_SAMPLE_SIZE(reference.type.size, level_reference, map, reference);
}

/* How many of the pixels whose levels agree, from `first` on, also share keys. */
static uint64_t count_copies(plane_samples plane, plane_samples reference, size_t first)
{
    int size = plane.type.size;
    uint64_t copies = 0;
    for (size_t i = first; i < plane.count; i++)
        if (plane.levels[i] == reference.levels[i]) {
            if (key_at(size, plane, i) != key_at(size, reference, i))
                break;
            copies++;
        }
    return copies;
}

INLINE void code_changed_bits(const level_map *map, plane_samples plane,
                              plane_samples reference, bit_writer *writer, bit_reader *reader)
{
    int size = plane.type.size;
    uint64_t copies = 0;
    bool is_counted = false;
    for (size_t i = 0; i < plane.count; i++) {
        uint8_t *key = (uint8_t *)plane.keys + i * size;
        if (plane.levels[i] == reference.levels[i]) {
            if (!is_counted && writer)
                put_number(writer, copies = count_copies(plane, reference, i));
            else if (!is_counted)
                copies = get_number(reader);
            is_counted = copies-- > 0;
            if (is_counted) {
                store_uint(size, key, key_at(size, reference, i));
                continue;
            }
        }
        const level_run *run = find_run(map, false, plane.levels[i]);
        uint64_t lowest =
            run->first_key + ((uint64_t)(plane.levels[i] - run->first_level) << run->shift);
        int bits = run->shift - run->zeros;
        if (writer)
            put_bits(writer, (load_uint(size, key) - lowest) >> run->zeros, bits);
        else
            store_uint(size, key, lowest + (get_bits(reader, bits) << run->zeros));
    }
}

void cbic_write_changed_bits(const level_map *map, plane_samples plane, plane_samples reference,
                             bit_writer *writer)
{
    code_changed_bits(map, plane, reference, writer, NULL);
}

void cbic_read_changed_bits(const level_map *map, plane_samples plane, plane_samples reference,
                            bit_reader *reader)
{
    code_changed_bits(map, plane, reference, NULL, reader);
}
