/* Putting the files and calls of a trace into a diagnosis. */
#pragma once

#include "src/harness/diagnosis.h"
#include "src/harness/power/trace/trace.h"

#define VMQ_REPLACE_HINT "write a new file, fsync it, and rename it over %s"

/* The guest's text, and a path as the user's commands name it, fit for a terminal. The caller frees them. */
char *vmq_show_text(const char *text);
char *vmq_show_path(const char *path);

/* Takes @message. */
void vmq_diagnosis_add_file(VmqDiagnosis *diagnosis, const char *path, VmqLoss loss, char *message);

/* Whether @call would only be counted with the last one that was added. */
gboolean vmq_diagnosis_repeats_call(const VmqDiagnosis *diagnosis, const VmqFsCall *call, VmqFate fate);

/* @note is static. */
void vmq_diagnosis_add_call(VmqDiagnosis *diagnosis, const VmqFsCall *call, VmqFate fate, const char *note);
