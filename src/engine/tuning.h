/* Tuning tables: their records, their file, and how a plan follows them. */
#ifndef ACCY_TUNING_H
#define ACCY_TUNING_H

#include "engine/engine.h"

enum { TUNING_FILE_VERSION = 1, MAX_FIELD = 400 };
enum { EXTENT_ROWS, EXTENT_K, EXTENT_N, EXTENTS }; /* n is last, so that its buckets sort side by side */

/* A measurement, at its own extents; or a winner, at the tops of their buckets. */
struct record {
    struct record *next;
    const char *device, *problem, *structure;
    uint64_t extents[EXTENTS];
    uint64_t version, fingerprint; /* of a winner's kernels, when it was picked */
    uint64_t nanoseconds, samples;
    const accy_problem *resolved; /* of a measurement */
};

struct accy_tuning {
    struct arena arena;
    struct record *measurements;
    /* Finds a measurement by hash, and is at most half full. With no slots, it is made from the list. */
    struct record **slots;
    size_t slot_count, measurement_count;
    struct record *winners; /* in order, with those of other devices and versions */
};

/* ---- tuning_key.c ---- */

/* What a record must say to be about this device and problem. */
struct subject {
    char device[MAX_FIELD + 1], problem[MAX_FIELD + 1];
};
void name_subject(const accy_device_info *device, const accy_problem *problem, struct subject *subject);
/* Where a problem lacks them, rows is 1 and k is 0. */
bool has_extent(const accy_problem *problem, int extent);
/* The least power of two that is no smaller; 0 for 0. */
uint64_t bucket_top(uint64_t extent);
/* By device, problem and extents. */
int compare_keys(const struct record *x, const struct record *y);

/* Those that its name shows. */
uint32_t telling_flags_of(const accy_problem *problem);

/* ---- fingerprint.c ---- */

/* How a fingerprint was made. Records of another version are stale. */
enum { FINGERPRINT_VERSION = 2 };

/* The records that were stamped last, since a stamp builds kernels. It starts as zeros, and must not outlive
 * their texts. */
struct stamps {
    struct record of[32];
    uint64_t count;
};
/* Sets the record's version and fingerprint to what its structure has in this build. */
accy_status stamp_record(struct stamps *known, const accy_problem *problem, struct record *record,
                         accy_error *error);
/* ACCY_ERR_NO_MATCH if the record was made with other kernels than this build's. */
accy_status check_current(struct stamps *known, const accy_problem *problem, const struct record *record,
                          accy_error *error);

/* ---- tuning.c ---- */

/* Whether the table has winners for this run and all are stale. `why` then says so. */
bool has_stale_winner(const accy_plan *plan, const accy_tuning *tuning, const accy_args *args,
                      accy_error *why);

/* ---- tuning_file.c ---- */

/* `name` is for messages. */
accy_status tuning_decode(accy_tuning *tuning, const char *text, size_t length, const char *name,
                          accy_error *error);
accy_status tuning_encode(const accy_tuning *tuning, char **string, accy_error *error);
accy_status tuning_read(accy_tuning *tuning, const char *path, accy_error *error);

/* ---- tuned_plan.c ---- */

/* ACCY_ERR_LIMIT if the structure does not take the problem, or needs more workspace at these extents than
 * both the API's promise and the default. */
accy_status check_frugal(const accy_problem *problem, const char *structure, const uint64_t *extents,
                         accy_error *error);
/* Calls the table's winner for each shape that has one, and "auto" for the others. False, with no steps
 * added, if the table has nothing for the problem. */
bool call_winners(accy_pipeline *p, const accy_tuning *tuning, const accy_problem *problem);

#endif
