/* Decides which errors are failures, and reads and writes verdicts as JSON. */
#include "src/harness/result.h"

#include "src/base/error.h"

static const char *const reasons[VMQ_N_ERRORS] = {
    [VMQ_ERROR_NEVER_SLEPT] = "never-slept",
    [VMQ_ERROR_SLEPT] = "slept",
    [VMQ_ERROR_NO_ALARM] = "no-alarm",
    [VMQ_ERROR_WRONG_WAKE_TIME] = "wrong-wake-time",
    [VMQ_ERROR_REBOOTED] = "rebooted",
    [VMQ_ERROR_PANICKED] = "panicked",
    [VMQ_ERROR_POWERED_OFF] = "powered-off",
    [VMQ_ERROR_HIBERNATED] = "hibernated",
    [VMQ_ERROR_NO_ANSWER] = "no-answer",
    [VMQ_ERROR_AGENT_LOST] = "no-answer",
    [VMQ_ERROR_COMMAND_FAILED] = "command-failed",
    [VMQ_ERROR_TIMED_OUT] = "timed-out",
    [VMQ_ERROR_EXPECTATION_FAILED] = "expectation-failed",
    [VMQ_ERROR_SECRET_IN_RAM] = "secret-in-ram",
    [VMQ_ERROR_CHECK_FAILED] = "check-failed",
    [VMQ_ERROR_MOUNT_FAILED] = "mount-failed",
    [VMQ_ERROR_RECOVER_FAILED] = "recover-failed",
    [VMQ_ERROR_STATE_UNBOOTABLE] = "boot-failed",
    [VMQ_ERROR_REJECTED] = "text-rejected",
    [VMQ_ERROR_OUTCOME_MISSED] = "outcome-missed",
};

VmqResult vmq_result_of(JsonObject *report)
{
    const char *word = vmq_json_string(report, "result");
    if (vmq_json_object(report, "error"))
        return VMQ_RESULT_ERROR;
    if (g_strcmp0(word, "fail") == 0)
        return VMQ_RESULT_FAIL;
    if (g_strcmp0(word, "pass") == 0 && !vmq_json_string(report, "reason"))
        return VMQ_RESULT_PASS;
    if (!word && (vmq_json_bool(report, "dry_run") || vmq_json_array(report, "files")))
        return VMQ_RESULT_NOT_RUN;
    return VMQ_RESULT_ERROR;
}

const char *vmq_result_reason(const GError *error)
{
    g_return_val_if_fail(error, NULL);
    return reasons[vmq_error_code(error)];
}

static void add_explanation(JsonObject *object, const GError *error)
{
    vmq_json_set_string(object, "message", error->message);
    if (vmq_error_get_hint(error))
        vmq_json_set_string(object, "hint", vmq_error_get_hint(error));
    if (vmq_error_get_detail(error))
        vmq_json_set_string(object, "detail", vmq_error_get_detail(error));
}

JsonObject *vmq_result_describe_error(const GError *error)
{
    g_return_val_if_fail(error, NULL);
    JsonObject *object = vmq_json_new("code", vmq_error_word(vmq_error_code(error)), NULL);
    add_explanation(object, error);
    return object;
}

VmqVerdict vmq_verdict_of(const GError *error, VmqBlame blame)
{
    if (!error)
        return (VmqVerdict){VMQ_RESULT_PASS, NULL};
    if (blame == VMQ_BLAME_GUEST && vmq_result_reason(error))
        return (VmqVerdict){VMQ_RESULT_FAIL, vmq_result_reason(error)};
    return (VmqVerdict){VMQ_RESULT_ERROR, vmq_error_word(vmq_error_code(error))};
}

static const char *outcome_word(VmqResult outcome)
{
    if (outcome == VMQ_RESULT_PASS)
        return "pass";
    return outcome == VMQ_RESULT_FAIL ? "fail" : "error";
}

void vmq_verdict_write(VmqVerdict verdict, const GError *error, JsonObject *report)
{
    g_return_if_fail(report);
    vmq_json_set_string(report, "result", outcome_word(verdict.outcome));
    if (!error)
        return;
    vmq_json_set_string(report, "reason", verdict.reason);
    add_explanation(report, error);
    if (verdict.outcome == VMQ_RESULT_ERROR)
        json_object_set_object_member(report, "error", vmq_result_describe_error(error));
}

void vmq_result_judge(JsonObject *report, const GError *error, VmqBlame blame)
{
    vmq_verdict_write(vmq_verdict_of(error, blame), error, report);
}

void vmq_result_judge_wait(JsonObject *report, const GError *error)
{
    if (vmq_error_is(error, VMQ_ERROR_KILLED) || vmq_error_is(error, VMQ_ERROR_NOT_RUNNING))
        vmq_verdict_write((VmqVerdict){VMQ_RESULT_FAIL, "stopped"}, error, report);
    else
        vmq_result_judge(report, error, VMQ_BLAME_GUEST);
}

JsonObject *vmq_result_envelope(JsonObject *result)
{
    JsonObject *whole = json_object_new();
    json_object_set_int_member(whole, "schema", 1);
    vmq_json_merge(whole, result);
    return whole;
}
