/* Which options of `power-test` its replay takes over. */
#pragma once

#include "src/commands/call.h"
#include "src/harness/power/replay/replay-load.h"

/* What a replay of a run with @options stores. The caller clears it. */
VmqStoredOptions vmq_replay_options_select(JsonObject *options);
void vmq_replay_options_clear(VmqStoredOptions *stored);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VmqStoredOptions, vmq_replay_options_clear)

/* Adds to @options those that @replay has stored, each checked as if it had been typed for @verb, and its
 * files to put. What @options already has wins. */
gboolean vmq_replay_options_restore(const VmqReplay *replay, const VmqVerb *verb, JsonObject *options,
                                    GError **error);

/* The names of the options that @replay has left out, and that are not in @given. The caller frees them. */
GStrv vmq_replay_options_list_missing(const VmqReplay *replay, JsonObject *given);
