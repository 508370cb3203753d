/* What went wrong in a crash state, in the programmer's terms. All of its texts are UTF-8. */
#pragma once

#include <glib.h>

typedef enum {
    VMQ_LOSS_EMPTY,      /* all of its data */
    VMQ_LOSS_SIZE,       /* it is shorter or longer than the program had made it */
    VMQ_LOSS_DATA,       /* it has its size, but not all that was written */
    VMQ_LOSS_MAPPED,     /* perhaps what was written through a mapping, which cannot be seen */
    VMQ_LOSS_REPLACED,   /* the name is still that of an earlier file */
    VMQ_LOSS_MISSING,    /* the name */
    VMQ_LOSS_REMOVAL,    /* it is still there */
    VMQ_LOSS_UNFINISHED, /* nothing: the program was in the middle of changing it */
} VmqLoss;

typedef struct {
    char *path;
    VmqLoss loss;
    char *message;
} VmqFileFinding;

typedef enum {
    VMQ_FATE_LOST,
    VMQ_FATE_LANDED,
    VMQ_FATE_NOT_MADE,
    VMQ_FATE_FAILED, /* it got the error of a fault */
    VMQ_FATE_NEXT,   /* it succeeded after that */
} VmqFate;

typedef struct {
    char *program;
    const char *call; /* static */
    char *path;
    char *new_path; /* or NULL */
    char *source;   /* or NULL */
    guint count;    /* of such calls in a row */
    VmqFate fate;
    const char *note; /* static; such as "never synced" */
} VmqCallFinding;

/* It owns its members, and is reference-counted. */
typedef struct {
    GArray *files; /* VmqFileFinding, the gravest first */
    GArray *calls; /* VmqCallFinding, in the order in which they were made */
    guint more_files;
    guint more_calls;
    char *sequel; /* after a fault: what the program went on to promise, and how it ended; or NULL */
    char *hint;   /* the usual cure, or NULL */
    char *cause;  /* the same for failures that one fix would cure; not for people */
} VmqDiagnosis;

VmqDiagnosis *vmq_diagnosis_new(void);
VmqDiagnosis *vmq_diagnosis_ref(VmqDiagnosis *diagnosis);
void vmq_diagnosis_unref(VmqDiagnosis *diagnosis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqDiagnosis, vmq_diagnosis_unref)

/* The stable words, such as "empty" and "lost". */
const char *vmq_loss_word(VmqLoss loss);
const char *vmq_fate_word(VmqFate fate);

/* Its lines for a person, with no control character. The caller frees them. */
char *vmq_diagnosis_format(const VmqDiagnosis *diagnosis);
