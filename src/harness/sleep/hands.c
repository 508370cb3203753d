/* Turns the plan into changes of the machine's conditions, and presses of its buttons. */
#include "src/harness/sleep/hands.h"

#include "src/base/default-timeouts.h"
#include "src/session/controls/fill.h"
#include "src/session/controls/press.h"
#include "src/session/controls/set.h"

gboolean vmq_hands_check(VmqSleepTest *test, GError **error)
{
    const VmqSleepPlan *plan = test->plan;
    VmqConditions all = plan->asleep; /* borrows */
    if (plan->sleep_by == VMQ_SLEEP_BY_LID || plan->wake.by == VMQ_WAKE_LID)
        VMQ_GIVE(&all, lid, VMQ_LID_CLOSED);
    const VmqMachineConfig *config = test->guest->machine->config;
    if (!vmq_conditions_check(&all, config, error))
        return FALSE;
    if (plan->sleep_by == VMQ_SLEEP_BY_BUTTON && !vmq_button_check(VMQ_BUTTON_SLEEP, config, error))
        return FALSE;
    if (!vmq_config_has_agent(config) && (all.lan || VMQ_IS_GIVEN(&all, link)))
        return vmq_fail(error, VMQ_ERROR_UNSUPPORTED,
                        "a guest with no agent would not notice a change of its network while it sleeps");
    for (guint i = 0; vmq_config_can_fill(config) && i < VMQ_CONDITION_DISKS; i++)
        if (all.disks[i] == VMQ_DISK_STATE_FULL)
            return vmq_fail(error, VMQ_ERROR_UNSUPPORTED, "a guest cannot fill its disk while it sleeps");
    return vmq_guest_check_drivers(test->guest, &all, vmq_test_run_limit(test->run, VMQ_STEP_TIME), error);
}

gboolean vmq_hands_start_sleep(VmqSleepTest *test, gint64 deadline, GError **error)
{
    switch (test->plan->sleep_by) {
    case VMQ_SLEEP_BY_LID:
        return vmq_guest_set_lid(test->guest, VMQ_LID_CLOSED, deadline, error);
    case VMQ_SLEEP_BY_BUTTON:
        return vmq_guest_press(test->guest, VMQ_BUTTON_SLEEP, deadline, error);
    case VMQ_SLEEP_BY_COMMAND:
        break;
    }
    return TRUE;
}

gboolean vmq_hands_reopen_lid(VmqSleepTest *test, gint64 deadline, GError **error)
{
    if (test->plan->sleep_by != VMQ_SLEEP_BY_LID)
        return TRUE;
    return vmq_guest_set_lid(test->guest, VMQ_LID_OPEN, deadline, error);
}

static gboolean set_conditions(VmqSleepTest *test, GError **error)
{
    const VmqTextList *words = &test->plan->asleep_words;
    if (words->count == 0)
        return TRUE;
    const gint64 deadline = vmq_test_run_enter(test->run, "set", VMQ_STEP_TIME);
    if (!vmq_guest_set(test->guest, &test->plan->asleep, NULL, deadline, error))
        return FALSE;
    g_autofree char *all = g_strjoinv(" ", words->items);
    vmq_test_run_pass(test->run, "%s", all);
    return TRUE;
}

/* Whatever wakes it, a guest under a closed lid would go straight back to sleep. */
gboolean vmq_hands_prepare_wake(VmqSleepTest *test, GError **error)
{
    if (!set_conditions(test, error))
        return FALSE;
    const gint64 deadline = vmq_test_run_limit(test->run, VMQ_STEP_TIME);
    if (test->plan->wake.by == VMQ_WAKE_LID)
        return vmq_guest_set_lid(test->guest, VMQ_LID_OPEN, deadline, error);
    return vmq_hands_reopen_lid(test, deadline, error);
}
