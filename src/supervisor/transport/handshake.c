/* The two requests of a handshake, `nonce` and `setup`, and the event that says that the guest is ready. */
#include "src/supervisor/transport/handshake.h"

#include "src/base/text.h"
#include "src/supervisor/conditions.h"
#include "src/supervisor/lan.h"
#include "src/supervisor/record.h"

#include <string.h>

/* A handshake has two steps. First the agent swaps the nonce that it holds for a new one; the old one proves
 * the same boot. Then, now that the guest is known to be running, it is given whatever it lacks. */
struct VmqHandshake {
    VmqSupervisor *supervisor;
    GQueue expected;     /* for each swap on its way, the nonce that it should bring back */
    char *nonce;         /* the last one sent */
    guint setups;        /* on their way */
    gboolean same_boot;  /* every swap since the guest was last ready brought back what it should */
    gboolean met;        /* some agent has said hello to this supervisor */
    gboolean introduced; /* this agent has had the machine's identity */
    gboolean restored;   /* the guest was loaded from a saved state, so its boot is long over */
    gboolean needs_time; /* only once for each start: after that, the guest's clock is its own affair */
    gboolean wanted;     /* the guest has not slept since the handshake began */
};

VmqHandshake *vmq_handshake_new(VmqSupervisor *supervisor)
{
    VmqHandshake *handshake = g_new0(VmqHandshake, 1);
    handshake->supervisor = supervisor;
    handshake->nonce = g_strdup(supervisor->state.nonce);
    handshake->same_boot = TRUE;
    return handshake;
}

void vmq_handshake_on_start(VmqHandshake *handshake)
{
    handshake->restored = handshake->supervisor->start->state != NULL;
    handshake->needs_time = !handshake->supervisor->start->wake.is_known;
}

static void report_refusal(const VmqHandshake *handshake, const GError *error)
{
    if (vmq_error_is(error, VMQ_ERROR_AGENT_LOST))
        return;
    g_autoptr(JsonObject) facts = vmq_json_new("message", error->message, NULL);
    vmq_supervisor_record(handshake->supervisor, vmq_event_name(VMQ_EVENT_SETUP_FAILED), facts);
}

static void on_set_up(const VmqFields *reply, const GError *error, gpointer data)
{
    (void)reply;
    VmqHandshake *handshake = data;
    handshake->setups--;
    if (error) {
        report_refusal(handshake, error);
        return;
    }
    handshake->introduced = TRUE;
    handshake->needs_time = FALSE;
    if (!handshake->wanted || handshake->setups || handshake->expected.length)
        return;
    g_autoptr(JsonObject) facts = vmq_json_new("nonce", handshake->nonce, NULL);
    json_object_set_boolean_member(facts, "same_boot", handshake->same_boot);
    handshake->same_boot = TRUE;
    vmq_supervisor_record(handshake->supervisor, vmq_event_name(VMQ_EVENT_READY), facts);
}

/* These are alike in all machines, so a saved state has them already. Under emulation, each piece of kernel
 * code that a restored guest runs must first be translated. */
static gboolean is_in_saved_state(const char *key)
{
    return g_strv_contains((const char *const[]){"address", "gateway", "dns", NULL}, key);
}

static void add_identity(const VmqHandshake *handshake, VmqFields *fields)
{
    g_autofree char *seed = vmq_text_random_hex(32);
    vmq_fields_add(fields, "seed", seed);
    vmq_supervisor_add_lan_card(handshake->supervisor, fields);
    for (char **pair = handshake->supervisor->start->setup; *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
        if (parts[0] && !(handshake->restored && is_in_saved_state(parts[0])))
            vmq_fields_add(fields, parts[0], parts[1]);
    }
}

static void add_time(const VmqHandshake *handshake, VmqFields *fields)
{
    const VmqSupervisor *supervisor = handshake->supervisor;
    vmq_fields_add_number(fields, "time",
                          (g_get_real_time() + supervisor->state.clock.setting.offset) * 1000);
    /* A saved state brings its own hardware clock, which the guest's next wake or boot would read. */
    if (supervisor->start->needs_rtc && handshake->restored)
        vmq_fields_add(fields, "rtc", "1");
}

static void on_swapped(const VmqFields *reply, const GError *error, gpointer data)
{
    VmqHandshake *handshake = data;
    g_autofree char *expected = g_queue_pop_head(&handshake->expected);
    if (error) {
        report_refusal(handshake, error);
        return;
    }
    const gboolean held = expected && g_strcmp0(vmq_fields_get(reply, "nonce"), expected) == 0;
    handshake->same_boot &= held;
    g_autoptr(VmqFields) fields = vmq_fields_new("setup");
    if (handshake->needs_time)
        add_time(handshake, fields);
    if (!handshake->introduced)
        add_identity(handshake, fields);
    vmq_supervisor_remind_guest(handshake->supervisor, fields);
    vmq_supervisor_add_lan_names(handshake->supervisor, fields);
    const VmqStartRequest *start = handshake->supervisor->start;
    if (held)
        vmq_fields_add(fields, "wait", start->awake_command);
    else if (!handshake->restored)
        vmq_fields_add(fields, "wait", start->booted_command);
    handshake->restored = FALSE;
    handshake->setups++;
    g_debug("waiting for the guest to be set up, and to finish %s", held ? "waking" : "booting");
    vmq_transport_request(handshake->supervisor->transport, g_steal_pointer(&fields), on_set_up, handshake);
}

static void begin(VmqHandshake *handshake)
{
    g_debug("waiting for the guest to swap its nonce");
    handshake->wanted = TRUE;
    g_queue_push_tail(&handshake->expected, handshake->nonce);
    handshake->nonce = vmq_text_random_hex(16);
    g_autoptr(VmqFields) fields = vmq_fields_new("nonce");
    vmq_fields_add(fields, "set", handshake->nonce);
    vmq_fields_add(fields, "brief", "1");
    vmq_transport_request(handshake->supervisor->transport, g_steal_pointer(&fields), on_swapped, handshake);
}

void vmq_handshake_on_hello(VmqHandshake *handshake)
{
    handshake->introduced = FALSE;
    handshake->met = TRUE;
    begin(handshake);
}

void vmq_handshake_on_wake(VmqHandshake *handshake)
{
    if (handshake->met)
        begin(handshake);
}

void vmq_handshake_on_sleep(VmqHandshake *handshake)
{
    handshake->wanted = FALSE;
    handshake->needs_time = FALSE;
}

void vmq_handshake_free(VmqHandshake *handshake)
{
    g_queue_clear_full(&handshake->expected, g_free);
    g_free(handshake->nonce);
    g_free(handshake);
}
