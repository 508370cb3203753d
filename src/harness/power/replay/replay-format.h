/* What the writer and the reader of a power test's replay agree on. */
#pragma once

#include "images/crash/model.h"

#define VMQ_REPLAY_FORMAT 1

/* The directory among the artifacts, and its files. The promises' cuts are kept apart from the record, since
 * there may be millions. */
#define VMQ_REPLAY_DIR "replay"
#define VMQ_REPLAY_RECORD "replay.json"
#define VMQ_REPLAY_LOG "writes.log"
#define VMQ_REPLAY_PROMISES "promises.txt"
#define VMQ_REPLAY_PROMISE_CUTS "promise-cuts.txt"
#define VMQ_REPLAY_TRACE "calls.txt"

/* The path of the file @name of a recording. The shown state's has @number 0, and is described by the record
 * itself; the others count from 1, and are in its member "others". The caller frees it. */
char *vmq_replay_path(const char *dir, guint number, const char *name);

/* "CUT:A-B,C-D": the cut, and the ranges of its pending pieces that are lost. The caller frees it. */
char *vmq_replay_format_state(const VmqCrashState *state);

/* The reverse, for the caller to free; NULL unless @text is a state of @model. */
VmqCrashState *vmq_replay_parse_state(const VmqCrashModel *model, const char *text);

/* A text that changes with any byte of the disk's history. The caller frees it. */
char *vmq_replay_fingerprint(const VmqCrashModel *model);
