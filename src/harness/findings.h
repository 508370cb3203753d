/* What each kind of test has found, beside its verdict. */
#pragma once

#include "src/harness/diagnosis.h"
#include "src/harness/fault.h"
#include "src/session/sleep.h"

typedef struct {
    guint cycle;
    VmqWake wake;
} VmqCycleWake;

typedef struct {
    VmqSleepState state;
    guint cycles;  /* that were completed; none in a rehearsal */
    GArray *wakes; /* VmqCycleWake */
} VmqSleepFindings;

VmqSleepFindings *vmq_sleep_findings_new(VmqSleepState state);
void vmq_sleep_findings_free(VmqSleepFindings *findings);

/* Writes and flushes are numbered from 1, from the start of the workload. */
typedef struct {
    guint number;
    guint disk;     /* from 0 */
    guint64 offset; /* on the disk, in bytes */
    guint64 bytes;
    guint64 lost_bytes; /* fewer than @bytes if the write was torn */
} VmqLostWrite;

/* Where a power cut or another fault was, what it lost, and what the checker said. It owns its members. */
typedef struct {
    char *id;
    const char *reason; /* static; NULL unless the state failed */
    VmqFaultPoint fault;
    int status;      /* of the workload under a fault that is no cut; -1 if it did not end */
    char *first_cut; /* the id of the state on which --recover was cut, or NULL */
    guint after_writes;
    guint after_flushes;
    guint promises;       /* that had been made */
    char *last_promise;   /* its start, in valid UTF-8; NULL if there is none */
    guint pending_writes; /* since the last flush */
    guint lost_writes;
    GArray *lost;            /* VmqLostWrite: the first of those */
    GBytes *output;          /* the end of the checker's */
    VmqDiagnosis *diagnosis; /* or NULL */
} VmqCutFindings;

void vmq_cut_findings_free(VmqCutFindings *cut);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqCutFindings, vmq_cut_findings_free)

/* How many crash states there are, and what became of them. */
typedef struct {
    guint32 seed;
    double log2_possible;
    gboolean exact; /* otherwise that is an upper bound */
    guint chosen;
    guint covered; /* recovered, and then checked or found the same as one that was */
    guint checked;
    guint failed; /* of those covered */
} VmqStateCounts;

/* The number of possible states; -1 if it is too large for a double to hold exactly. */
gint64 vmq_state_counts_possible(const VmqStateCounts *states);

/* What became of the points of one kind of fault. */
typedef struct {
    guint possible;
    guint tried;   /* runs of the workload */
    guint covered; /* those in which the fault fired, and that were checked */
    guint failed;
} VmqFaultCounts;

/* Failures that one fix would cure. It owns its members. */
typedef struct {
    VmqDiagnosis *diagnosis; /* of the first */
    GPtrArray *cuts;         /* their ids */
} VmqCause;

void vmq_cause_free(VmqCause *cause);

typedef struct {
    const char *fs; /* static; NULL if vmq did not make it */

    gboolean is_recorded; /* the next three are known, of the undisturbed recording */
    guint writes;
    guint flushes;
    guint promises;

    gboolean is_explored; /* the next is known */
    VmqStateCounts states;
    guint recordings;                         /* in which the workload was cut */
    guint second_cuts;                        /* those of the covered states in which --recover was */
    VmqFaultCounts faults[VMQ_N_FAULT_KINDS]; /* but for cuts */

    GPtrArray *failures;     /* VmqCutFindings: the first states that failed */
    GPtrArray *causes;       /* VmqCause, of a test that kept going */
    VmqCutFindings *failure; /* the one that the verdict is about, or NULL */
    gboolean has_replay;     /* the artifacts were opened for one */
} VmqPowerFindings;

VmqPowerFindings *vmq_power_findings_new(const char *fs);
void vmq_power_findings_free(VmqPowerFindings *findings);
