/* Says which call got the error of a fault, what the program did next, and the usual cure. */
#pragma once

#include "src/harness/diagnosis.h"
#include "src/harness/power/trace/trace.h"

/* What the fault has broken. */
typedef enum {
    VMQ_HARM_PROGRAM, /* its files are wrong, or it has hung */
    VMQ_HARM_MOUNT,
    VMQ_HARM_GUEST, /* which went down under the workload */
} VmqHarm;

/* It borrows all that it points to. */
typedef struct {
    const VmqFsTrace *trace;
    const char *culprit;      /* a file that is known to be wrong, or NULL */
    const char *next_promise; /* the first after the fault, or NULL */
    int status;               /* of the workload; -1 if it did not end */
    VmqHarm harm;
    gboolean has_outlived_workload; /* a hang or a panic came only after its end */
    const char *odd_promise; /* its last, if it failed, and a run with no fault has no such line; or NULL */
} VmqFaultScene;

/* Completes @diagnosis, which may have files, calls and a hint already. */
void vmq_diagnose_mishandling(const VmqFaultScene *scene, VmqDiagnosis *diagnosis);
