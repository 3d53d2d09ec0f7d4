#include "scene.h"

static void lay(scene *scene, const component *part, double sign)
{
    EACH (i, part->count)
        scene->structured[part->members[i].index] += sign * part->members[i].intensity;
}

/* Sums afresh, since what is subtracted may be far larger than what is left. */
static void lay_all(scene *scene)
{
    memset(scene->structured, 0, scene->stage->points.count * sizeof *scene->structured);
    EACH (k, scene->count)
        lay(scene, scene->components + k, 1);
}

static void note_shares(const scene *scene, component *part)
{
    EACH (i, part->count) {
        member *one = part->members + i;
        one->weight = (float)(one->intensity / intensity_at(scene, one->index));
    }
}

void cbic_scene_insert(scene *scene, component *part)
{
    lay(scene, part, 1);
    note_shares(scene, part);
    component *placed = scene->components + scene->count++;
    *placed = *part;
    placed->settled = false;
    part->members = NULL;
}

void cbic_scene_take(scene *scene, int number, component *part)
{
    component *place = scene->components + number;
    *part = *place;
    memmove(place, place + 1, (--scene->count - number) * sizeof *place);
    lay_all(scene);
}

void cbic_scene_drop(scene *scene, int number)
{
    component part;
    cbic_scene_take(scene, number, &part);
    free(part.members);
}

void cbic_scene_clear(scene *scene)
{
    while (scene->count)
        free(scene->components[--scene->count].members);
}

void cbic_scene_copy(scene *to, const scene *from)
{
    cbic_scene_clear(to);
    to->background = from->background;
    memcpy(to->structured, from->structured, from->stage->points.count * sizeof(double));
    EACH (k, from->count) {
        component part = from->components[k];
        member *members = malloc(part.count * sizeof *members);
        if (!members) {
            to->stage->out_of_memory = true;
            return;
        }
        part.members = memcpy(members, part.members, part.count * sizeof *members);
        to->components[to->count++] = part;
    }
}

VECTORISED static void fit_background(scene *scene)
{
    size_t count = scene->stage->points.count;
    double outliers = SUM(i, count, scene->background / intensity_at(scene, i));
    scene->background = fmax(outliers, 1) / scene->stage->volume;
}

/* Whether the others have taken or left enough of its points to be worth a step. */
static bool is_stale(const scene *scene, const component *part)
{
    double change = 0;
    EACH (i, part->count) {
        member one = part->members[i];
        change += fabs(one.intensity / intensity_at(scene, one.index) - one.weight);
    }
    return change > 0.5 + 0.01 * part->model.mass;
}

static bool sweep(scene *scene, bool all)
{
    bool changed = false;
    for (int k = 0; k < scene->count && !must_stop(scene->stage); k++) {
        component *part = scene->components + k;
        if (!all && !is_stale(scene, part))
            continue;
        changed = true;
        part->settled &= all;
        lay(scene, part, -1);
        cbic_weigh_members(scene, part);
        if (cbic_step(scene, part) > -INFINITY) {
            lay(scene, part, 1);
            note_shares(scene, part);
        } else {
            cbic_scene_drop(scene, k--);
        }
    }
    return changed;
}

void cbic_scene_refit(scene *scene, int whole_sweeps)
{
    enum { SWEEPS = 3 };
    fit_background(scene);
    for (int i = 0; i < MAX(whole_sweeps, SWEEPS) && sweep(scene, i < whole_sweeps); i++) {
        lay_all(scene);
        fit_background(scene);
    }
}

void cbic_scene_resample(scene *scene, size_t count)
{
    double growth = (double)count / scene->stage->points.count;
    scene->stage->points.count = count;
    scene->background *= growth;
    memset(scene->structured, 0, count * sizeof *scene->structured);
    EACH (k, scene->count) {
        scene->components[k].model.mass *= growth;
        cbic_find_members(scene, scene->components + k, false);
    }
    lay_all(scene);
}

double cbic_scene_loss(const scene *scene)
{
    const stage *stage = scene->stage;
    /* A logarithm only when the product nears overflow; no intensity is below the background.
     */
    double loss = scene->background * stage->volume, product = 1,
           inverse = 1 / scene->background;
    EACH (i, stage->points.count) {
        product *= intensity_at(scene, i) * inverse;
        if (product > 1e100)
            loss -= log(product), product = 1;
    }
    loss -= log(product) + stage->points.count * log(scene->background);
    EACH (k, scene->count) {
        const cbic_structure *model = &scene->components[k].model;
        loss += model->mass + cbic_cost(stage, model);
    }
    return loss;
}

size_t cbic_list_members(const scene *scene, const component *part, size_t count)
{
    gathering *near = &scene->stage->near;
    EACH (i, part->count) {
        member one = part->members[i];
        near->indices[count] = one.index;
        near->weights[count++] = one.intensity / intensity_at(scene, one.index);
    }
    return count;
}
