/* The selection of a nearest-neighbour search. Distances come a tile at a time, each with the id of its
 * point. Each tile's k smallest go side by side, and selecting among those merges the tiles. Inverted lists
 * then give ragged rows. A filter sets distances to infinity, which is a key like any other. */
#include <accy/accy.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { QUERIES = 4, TILES = 3, TILE = 20000, K = 10, FIRST_ID = 1000000, LISTS = 4 };

/* Everything that lives on the device, in one allocation. */
struct search {
    float distances[QUERIES][TILE], candidates[QUERIES][TILES][K], nearest[QUERIES][K];
    int64_t ids[QUERIES][TILE], candidate_ids[QUERIES][TILES][K], nearest_ids[QUERIES][K];
    int64_t offsets[LISTS + 1];
    int32_t places[LISTS][K];
};

static struct search host, *device;
static accy_context *context;
static accy_error error;
static const accy_key distance = {sizeof distance, ACCY_F32, .float_order = ACCY_NAN_LAST};

static void check(accy_status status) {
    if (status) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static float distance_to(int query, int point) {
    uint32_t hash = (uint32_t)(point + 1) * (2654435761u + 2 * 40503u * (uint32_t)query);
    return point % 3 == 1 ? INFINITY : (float)(hash >> 18) / 16;
}

/* It stands for the matrix product that a real search runs on the device. */
static void compute_tile(int tile) {
    for (int query = 0; query < QUERIES; query++) {
        for (int i = 0; i < TILE; i++) {
            host.distances[query][i] = distance_to(query, tile * TILE + i);
            host.ids[query][i] = FIRST_ID + tile * TILE + i;
        }
    }
    check(accy_upload(context, device->distances, host.distances, sizeof host.distances, NULL, &error));
    check(accy_upload(context, device->ids, host.ids, sizeof host.ids, NULL, &error));
}

static void search_tiles(void) {
    const accy_problem problem = {sizeof problem, ACCY_TOP_K, &distance, .value_bytes = sizeof(int64_t),
                                  .layout = ACCY_ROWS};
    accy_plan *plan = NULL;
    check(accy_plan_create(context, &problem, &plan, &error));
    for (int tile = 0; tile < TILES; tile++) {
        compute_tile(tile);
        accy_column column = {sizeof column, .in = device->distances, .out = device->candidates[0][tile]};
        accy_args args = {sizeof args,
                          .n = TILE,
                          .rows = QUERIES,
                          .out_stride = TILES * K,
                          .k = K,
                          .keys = &column,
                          .values_in = device->ids,
                          .values_out = device->candidate_ids[0][tile]};
        check(accy_plan_run(plan, &args, &error));
    }
    accy_column column = {sizeof column, .in = device->candidates, .out = device->nearest};
    accy_args merge = {sizeof merge,
                       .n = TILES * K,
                       .rows = QUERIES,
                       .k = K,
                       .keys = &column,
                       .values_in = device->candidate_ids,
                       .values_out = device->nearest_ids};
    check(accy_plan_run(plan, &merge, &error));

    uint64_t bytes = 0;
    check(accy_plan_workspace(plan, ACCY_STRUCT(accy_args, .n = 1000000, .rows = 1000, .k = 10000), &bytes,
                              &error));
    printf("k = 10000 from a tile of 4000 MB would need a workspace of %" PRIu64 " MB\n", bytes / 1000000);
    check(accy_synchronize(context, NULL, &error));
    accy_plan_destroy(plan);
}

/* The lists are ranges of the first query's distances in the last tile. One is empty, and one short. */
static void search_lists(void) {
    const int64_t offsets[LISTS + 1] = {0, 5000, 5000, 5004, TILE};
    const accy_problem problem = {
        sizeof problem,         ACCY_TOP_K, &distance, .flags = ACCY_NO_KEYS_OUT, .index_type = ACCY_I32,
        .layout = ACCY_SEGMENTS};
    accy_args args = {sizeof args,
                      .n = TILE,
                      .rows = LISTS,
                      .k = K,
                      .fill_index = -1,
                      .keys = ACCY_STRUCT(accy_column, .in = device->distances),
                      .indices = device->places,
                      .begins = device->offsets,
                      .ends = device->offsets + 1};
    accy_plan *plan = NULL;
    check(accy_upload(context, device->offsets, offsets, sizeof offsets, NULL, &error));
    check(accy_plan_create(context, &problem, &plan, &error));
    check(accy_plan_run(plan, &args, &error));
    check(accy_synchronize(context, NULL, &error));
    accy_plan_destroy(plan);
}

/* In plain C: the nearest point in [first, end) that comes after `last`, or -1. Ties go to the first. */
static int next_nearest(int query, int first, int end, int last) {
    int best = -1;
    for (int point = first; point < end; point++) {
        float own = distance_to(query, point), bar = last < 0 ? -1 : distance_to(query, last);
        if ((own > bar || (own == bar && point > last)) && (best < 0 || own < distance_to(query, best)))
            best = point;
    }
    return best;
}

static int count_mistakes(void) {
    int mistakes = 0;
    for (int query = 0; query < QUERIES; query++) {
        for (int i = 0, point = -1; i < K; i++) {
            point = next_nearest(query, 0, TILES * TILE, point);
            mistakes += host.nearest_ids[query][i] != FIRST_ID + point ||
                        host.nearest[query][i] != distance_to(query, point);
        }
    }
    for (int list = 0; list < LISTS; list++) {
        int first = (TILES - 1) * TILE + (int)host.offsets[list],
            length = (int)(host.offsets[list + 1] - host.offsets[list]);
        for (int i = 0, point = -1; i < K; i++) {
            point = next_nearest(0, first, first + length, point);
            mistakes += host.places[list][i] != (i < length ? point - first : -1);
        }
    }
    return mistakes;
}

int main(void) {
    check(accy_context_create(NULL, &context, &error));
    check(accy_alloc(context, sizeof *device, (void **)&device, &error));
    search_tiles();
    search_lists();
    check(accy_download(context, &host, device, sizeof host, NULL, &error));
    accy_free(context, device);
    accy_context_destroy(context);

    for (int query = 0; query < QUERIES; query++)
        printf("query %d: id %" PRId64 " is nearest, at %g\n", query, host.nearest_ids[query][0],
               host.nearest[query][0]);
    printf("the short list gives");
    for (int i = 0; i < K; i++)
        printf(" %d", host.places[2][i]);
    int mistakes = count_mistakes();
    printf("\n%d results differ from plain C\n", mistakes);
    return mistakes ? EXIT_FAILURE : EXIT_SUCCESS;
}
