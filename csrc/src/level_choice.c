/* The encoder's choice of a level map. Decoders depend on none of it. */
#include <stdlib.h>

#include "levels.h"

enum {
    NARROW_RANGE = 1 << 16,
    STRAY_GAP = 32, /* an end value this far from the rest is a fill or a flaw */
    PACKING_SAMPLES = 512,
    DISTINCT_SLOT_BITS = 17,
    MAX_CLASSES = 1 << 12, /* a double's sign and exponent */
    CLASS_SAMPLING = 17,
};

/* Keys of one sign and one power of two. */
typedef struct {
    uint64_t lowest, highest, varying_bits;
    uint32_t sampled;
    /* Its run, in the form that is quickest to apply. */
    uint32_t first_level;
    uint64_t low_mask;
    uint8_t shift, zeros, low_bits;
} key_class;

typedef struct {
    uint64_t distinct[MAX_RUNS];
    union {
        struct {
            uint8_t present[NARROW_RANGE + 8];
            uint16_t level_of[NARROW_RANGE];
        };
        struct {
            uint64_t slot_keys[1 << DISTINCT_SLOT_BITS];
            uint16_t slot_levels[1 << DISTINCT_SLOT_BITS];
        };
        key_class classes[MAX_CLASSES];
    };
} scratch;

_Static_assert(sizeof(scratch) <= LEVEL_SCRATCH_BYTES, "the workspace's share");

/* ---- Packing: a level for each key that occurs ---- */

static size_t rank_of(const uint64_t *sorted, size_t count, uint64_t key)
{
    size_t low = 0;
    for (; count > 1; count -= count / 2)
        low += sorted[low + count / 2] <= key ? count / 2 : 0;
    return low;
}

/* Packing saves the log of the gaps around a key wherever it is in doubt, and
 * costs about that once for each run. It also bends the scale that linear
 * prediction relies on, so it must win clearly. */
static bool packing_pays(plane_samples plane, const uint64_t *distinct, size_t count)
{
    size_t cost = 0, samples = MIN(PACKING_SAMPLES, plane.count / 32), saved_sixteenths = 0;
    if (count < 3 || !samples)
        return count < 3;
    for (size_t i = 1; i < count; i++)
        if (distinct[i] - distinct[i - 1] > 1)
            cost += 4 + bit_length(distinct[i] - distinct[i - 1]);

    for (size_t i = 0; i < samples; i++) {
        size_t at = 1 + scramble(i + 1) % (plane.count - 1);
        uint64_t key = key_at(plane.type.size, plane, at);
        if (key == key_at(plane.type.size, plane, at - 1))
            continue;
        size_t rank = rank_of(distinct, count, key);
        uint64_t below = rank ? key - distinct[rank - 1] : distinct[1] - key;
        uint64_t above = rank + 1 < count ? distinct[rank + 1] - key : below;
        float width = MIN(0.5f * below + 0.5f * above, 2.0f * MIN(below, above));
        saved_sixteenths += (load_uint(4, &width) >> 19) - 127 * 16;
    }
    return saved_sixteenths * plane.count / (16 * samples) > cost + cost / 2 + plane.count / 32;
}

/* One run for each stretch of keys without a gap worth closing. */
static void add_stretches(level_map *map, const uint64_t *distinct, size_t count, bool packs)
{
    size_t first = 0;
    for (size_t i = 1; i <= count; i++) {
        uint64_t widest = packs ? 1 : i == 1 || i == count - 1 ? STRAY_GAP : NARROW_RANGE;
        if (i == count || distinct[i] - distinct[i - 1] > widest) {
            add_run(map, distinct[first], distinct[i - 1] - distinct[first] + 1, 0, 0);
            first = i;
        }
    }
}

/* ---- Keys within a narrow range ---- */

INLINE void choose_narrow(int size, level_map *map, plane_samples plane, uint64_t lowest,
                          size_t range)
{
    scratch *s = map->scratch;
    memset(s->present, 0, range + 8);
    for (size_t i = 0; i < plane.count; i++)
        s->present[key_at(size, plane, i) - lowest] = 1;
    size_t count = 0;
    for (size_t i = 0; i < range; i += 8)
        for (uint64_t set = load_uint(8, s->present + i); set; set &= set - 1)
            s->distinct[count++] = lowest + i + __builtin_ctzll(set) / 8;
    add_stretches(map, s->distinct, count,
                  count < range && packing_pays(plane, s->distinct, count));
}

INLINE void map_narrow(int size, const level_map *map, plane_samples plane)
{
    uint16_t *level_of = ((scratch *)map->scratch)->level_of;
    uint64_t lowest = map->runs[0].first_key;
    if (map->count == 1) {
        for (size_t i = 0; i < plane.count; i++)
            plane.levels[i] = (uint32_t)key_at(size, plane, i) - (uint32_t)lowest;
        return;
    }
    for (const level_run *run = map->runs; run < map->runs + map->count; run++)
        for (uint32_t i = 0; i < run_length(run); i++)
            level_of[run->first_key - lowest + i] = run->first_level + i;
    for (size_t i = 0; i < plane.count; i++)
        plane.levels[i] = level_of[key_at(size, plane, i) - lowest];
}

/* ---- Few keys within a wide range ---- */

/* The slot that holds `key` or would. `vacant` is a key that has none. */
INLINE size_t find_slot(const scratch *s, int slot_bits, uint64_t key, uint64_t vacant)
{
    size_t slot = (key ^ key >> 29) * 0x9E3779B97F4A7C15 >> (64 - slot_bits);
    while (s->slot_keys[slot] != key && s->slot_keys[slot] != vacant)
        slot = (slot + 1) & ((1u << slot_bits) - 1);
    return slot;
}

INLINE bool pack_wide(int size, level_map *map, plane_samples plane, uint64_t lowest)
{
    scratch *s = map->scratch;
    size_t most = MIN(plane.count / 16 + 2, MAX_RUNS / 2), count = 0;
    int slot_bits = bit_length(most) + 1;
    for (size_t slot = 0; slot < 1u << slot_bits; slot++)
        s->slot_keys[slot] = lowest;

    s->distinct[count++] = lowest;
    for (size_t i = 0; i < plane.count; i++) {
        uint64_t key = key_at(size, plane, i);
        size_t slot = find_slot(s, slot_bits, key, lowest);
        if (s->slot_keys[slot] == key)
            continue;
        /* A start with hardly a repeat shows early that there will be too many. */
        if (count == most || (count > 2048 && count > i - i / 16))
            return false;
        s->distinct[count++] = s->slot_keys[slot] = key;
    }
    qsort(s->distinct, count, sizeof *s->distinct, compare_uint64);
    if (!packing_pays(plane, s->distinct, count))
        return false;

    add_stretches(map, s->distinct, count, true);
    for (size_t level = 0; level < count; level++)
        s->slot_levels[find_slot(s, slot_bits, s->distinct[level], lowest)] = level;
    for (size_t i = 0; i < plane.count; i++)
        plane.levels[i] =
            s->slot_levels[find_slot(s, slot_bits, key_at(size, plane, i), lowest)];
    return true;
}

/* ---- Many keys within a wide range: a run for each class ---- */

INLINE int class_count(int size, sample_type type)
{
    return !type.is_float ? 2 * 65 : size == 4 ? 1 << 9 : 1 << 12;
}

/* Classes sort as their keys do; the upper half is the positive ones. */
INLINE int class_of(int size, sample_type type, uint64_t key)
{
    if (type.is_float)
        return key >> (size == 4 ? 23 : 52);
    uint64_t zero = key_of_zero(type);
    return key >= zero ? 65 + bit_length(key - zero) : 64 - bit_length(zero - 1 - key);
}

static int class_exponent(int class, int classes)
{
    return class >= classes / 2 ? class - classes / 2 : classes / 2 - 1 - class;
}

typedef struct {
    const key_class *classes;
    int count;
    bool is_float;
    int pivot; /* an exponent that few keys exceed */
} class_survey;

/* Up to the pivot, a level spans equal values, as linear prediction wants;
 * above it, equal ratios, so that a few huge values do not use up the levels. */
static level_run class_run(const class_survey *survey, int class, int coarseness,
                           uint64_t *length)
{
    const key_class *keys = &survey->classes[class];
    int exponent = class_exponent(class, survey->count);
    int shift = coarseness +
                MAX(survey->is_float ? survey->pivot - exponent : exponent - survey->pivot, 0);
    int zeros = keys->varying_bits ? __builtin_ctzll(keys->varying_bits) : 0;
    int range_bits = bit_length(keys->highest - keys->lowest);
    shift = MIN(MAX(shift, zeros), range_bits);
    *length = ((keys->highest - keys->lowest) >> shift) + 1;
    return (level_run){.first_key = keys->lowest, .shift = shift, .zeros = zeros};
}

static bool add_classes(level_map *map, const class_survey *survey, int coarseness)
{
    key_class *classes = ((scratch *)map->scratch)->classes;
    clear_runs(map);
    for (int class = 0; class < survey->count; class++) {
        if (classes[class].lowest > classes[class].highest)
            continue;
        uint64_t length;
        level_run run = class_run(survey, class, coarseness, &length);
        if (length > MAX_LEVELS - level_count(map))
            return false;
        key_class *keys = &classes[class];
        keys->first_level = level_count(map);
        keys->low_mask = (UINT64_C(1) << run.shift) - 1;
        keys->shift = run.shift;
        keys->zeros = run.zeros;
        keys->low_bits = run.shift - run.zeros;
        add_run(map, run.first_key, length, run.shift, run.zeros);
    }
    return true;
}

/* A class of one key, such as NaN or a fill value, says nothing of the scale. */
static int find_pivot(const key_class *classes, int count)
{
    size_t total = 0, above = 0;
    for (int class = 0; class < count; class++)
        total += classes[class].varying_bits ? classes[class].sampled : 0;
    int exponent = count / 2 - 1;
    for (; exponent > 0; exponent--) {
        const key_class *pair[] = {&classes[count / 2 + exponent],
                                   &classes[count / 2 - 1 - exponent]};
        for (int i = 0; i < 2; i++)
            above += pair[i]->varying_bits ? pair[i]->sampled : 0;
        if (above > total / 256)
            break;
    }
    return exponent;
}

INLINE void choose_classes(int size, level_map *map, plane_samples plane)
{
    key_class *classes = ((scratch *)map->scratch)->classes;
    int count = class_count(size, plane.type);
    for (int class = 0; class < count; class++)
        classes[class] = (key_class){.lowest = UINT64_MAX};

    for (size_t i = 0; i < plane.count; i++) {
        uint64_t key = key_at(size, plane, i);
        key_class *class = &classes[class_of(size, plane.type, key)];
        /* Soon almost no key brings news. */
        if (__builtin_expect(key < class->lowest || key > class->highest ||
                                 (key ^ class->lowest) & ~class->varying_bits,
                             0)) {
            if (class->lowest <= class->highest)
                class->varying_bits |= key ^ class->lowest;
            class->lowest = MIN(class->lowest, key);
            class->highest = MAX(class->highest, key);
            if (class->varying_bits)
                class->varying_bits |= -class->varying_bits;
        }
    }
    for (size_t i = 0; i < plane.count; i += CLASS_SAMPLING)
        classes[class_of(size, plane.type, key_at(size, plane, i))].sampled++;

    class_survey survey = {classes, count, plane.type.is_float, find_pivot(classes, count)};
    for (int coarseness = 0; !add_classes(map, &survey, coarseness); coarseness++)
        continue;
}

INLINE void map_classes(int size, const level_map *map, plane_samples plane, bit_writer *writer)
{
    const key_class *classes = ((scratch *)map->scratch)->classes;
    bit_writer low_bits = *writer;
    for (size_t i = 0; i < plane.count; i++) {
        uint64_t key = key_at(size, plane, i);
        const key_class *class = &classes[class_of(size, plane.type, key)];
        uint64_t offset = key - class->lowest, low = (offset & class->low_mask) >> class->zeros;
        plane.levels[i] = class->first_level + (offset >> class->shift);
        if (size == 4)
            put_short_field(&low_bits, low, class->low_bits);
        else
            put_bits(&low_bits, low, class->low_bits);
    }
    *writer = low_bits;
}

#define FIND_RANGE(type)                                                                       \
    {                                                                                          \
        type low = (type) - 1, high = 0;                                                       \
        for (size_t i = 0; i < plane.count; i++) {                                             \
            type key = key_at(size, plane, i);                                                 \
            low = MIN(low, key);                                                               \
            high = MAX(high, key);                                                             \
        }                                                                                      \
        lowest = low;                                                                          \
        highest = high;                                                                        \
    }

INLINE void write_levels(int size, level_map *map, plane_samples plane, bool verbatim,
                         bit_writer *writer)
{
    uint64_t lowest, highest;
    if (size == 1)
        FIND_RANGE(uint8_t)
    else if (size == 2)
        FIND_RANGE(uint16_t)
    else if (size == 4)
        FIND_RANGE(uint32_t)
    else
        FIND_RANGE(uint64_t)

    clear_runs(map);
    bool has_classes = false;
    if (size <= 2 || highest - lowest < NARROW_RANGE) {
        if (verbatim && lowest < highest && highest < NARROW_RANGE)
            add_run(map, 0, highest + 1, 0, 0);
        else
            choose_narrow(size, map, plane, lowest, (uint16_t)(highest - lowest) + 1u);
        map_narrow(size, map, plane);
    } else if (!pack_wide(size, map, plane, lowest)) {
        choose_classes(size, map, plane);
        has_classes = true;
    }

    uint8_t *low_size = cbic_write_level_map(map, size, writer);
    if (has_classes)
        map_classes(size, map, plane, writer);
    end_low_bits(low_size, writer);
}

void cbic_write_levels(level_map *map, plane_samples plane, bool verbatim, bit_writer *writer)
{
    FOR_SAMPLE_SIZE(plane.type.size, write_levels, map, plane, verbatim, writer);
}
