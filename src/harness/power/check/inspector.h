/* One machine that recovers many crash states in turn, by `vmq-power inspect`. Nothing that it says makes a
 * test fail: that takes a fresh machine. After any error it is of no more use. */
#pragma once

#include "src/harness/power/check/check.h"
#include "src/harness/power/test.h"

typedef struct VmqInspector VmqInspector;

/* It borrows @test. One thread at a time may use it. */
VmqInspector *vmq_inspector_new(const VmqPowerTest *test, GError **error);
void vmq_inspector_free(VmqInspector *inspector);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqInspector, vmq_inspector_free)

/* Mounts @check's state, and sets the @digest of its files; to 0 if the file system refuses it. */
gboolean vmq_inspector_mount(VmqInspector *inspector, const VmqPowerCheck *check, guint64 *digest,
                             GError **error);

/* These are for the state that is mounted. The first adds the absolute @path and what is below it. */
gboolean vmq_inspector_list(VmqInspector *inspector, const char *path, gboolean hashes, VmqListing *listing,
                            GError **error);
gboolean vmq_inspector_hash(VmqInspector *inspector, const char *path, guint64 offset, guint32 length,
                            guint64 *hash, GError **error);

/* Runs the @line of --recover or --check, with the promises of @check. */
gboolean vmq_inspector_run(VmqInspector *inspector, const char *line, const VmqPowerCheck *check,
                           guint64 *status, GError **error);

/* The first runs the checker only to see which files it opens, and the second asks about one of them. */
gboolean vmq_inspector_watch_checker(VmqInspector *inspector, const VmqPowerCheck *check, GError **error);
gboolean vmq_inspector_was_opened(VmqInspector *inspector, guint64 inode, gboolean *was_opened,
                                  GError **error);

/* Unmounts it. That must come before the next state. */
gboolean vmq_inspector_release(VmqInspector *inspector, GError **error);
