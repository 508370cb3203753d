/* Parses the words so far, and offers what the table says may follow. */
#include "src/cli/complete.h"

#include "guests/recipes/recipes.h"
#include "src/base/data.h"
#include "src/base/text.h"
#include "src/cli/help.h"
#include "src/commands/parse.h"
#include "src/commands/project.h"
#include "src/commands/table.h"
#include "src/machine/conditions.h"
#include "src/machine/snapshots.h"

#include <string.h>

typedef struct {
    const VmqContext *context;
    const char *typed; /* what is being completed: the end of the last word */
    const char *paths;
    GString *lines;
    GHashTable *seen;
} Offers;

static void offer(Offers *offers, const char *word, const char *meaning)
{
    if (!g_str_has_prefix(word, offers->typed))
        return;
    if (g_hash_table_add(offers->seen, g_strdup(word)))
        g_string_append_printf(offers->lines, "%s\t%s\n", word, meaning);
}

/* Anything may lie in the home, and only a valid name is sure to mean nothing to a shell. */
static void offer_names(Offers *offers, const char *const *names, const char *meaning)
{
    for (; names && *names; names++)
        if (vmq_name_check("", *names, NULL))
            offer(offers, *names, meaning);
}

/* Frees @names. */
static void offer_list(Offers *offers, GStrv names, const char *meaning)
{
    offer_names(offers, (const char *const *)names, meaning);
    g_strfreev(names);
}

static void offer_declared(Offers *offers, gboolean machines)
{
    g_autoptr(VmqProject) project = vmq_project_load(offers->context, NULL);
    if (!project)
        return;
    g_autoptr(GList) names = json_object_get_members(machines ? project->machines : project->images);
    for (const GList *name = names; name; name = name->next)
        offer(offers, name->data, "in " VMQ_PROJECT_FILE);
}

static void offer_machines(Offers *offers)
{
    offer_list(offers, vmq_machines_list(offers->context, NULL), "machine");
}

static void offer_stored_images(Offers *offers)
{
    offer_list(offers, vmq_image_names(offers->context, NULL), "image");
}

static void offer_images(Offers *offers)
{
    offer_names(offers, vmq_recipe_names(), "built-in image");
    offer_stored_images(offers);
    offer_declared(offers, FALSE);
}

static void offer_snapshots(Offers *offers, const char *name)
{
    g_autoptr(VmqMachine) machine = vmq_machine_locate(offers->context, name, NULL);
    if (machine)
        offer_list(offers, vmq_snapshot_list(machine), "snapshot");
}

static void offer_profiles(Offers *offers)
{
    GStrv files = vmq_data_list("profiles");
    for (char **file = files; *file; file++)
        (*file)[strcspn(*file, ".")] = '\0';
    offer_list(offers, files, "profile");
}

/* In a placeholder such as "auto|none|ADDR/BITS", what has no capitals stands for itself. */
static void offer_choices(Offers *offers, const char *placeholder)
{
    g_auto(GStrv) words = g_strsplit(placeholder, "|", -1);
    for (char **word = words; *word; word++)
        if (!g_regex_match_simple("[A-Z]", *word, G_REGEX_RAW, 0))
            offer(offers, *word, "");
}

/* A value in capitals is the user's to type. */
static void offer_conditions(Offers *offers)
{
    for (const VmqOption *key = vmq_condition_keys; key->name; key++) {
        if (!key->help)
            continue;
        g_autofree char *start = g_strconcat(key->name, "=", NULL);
        g_auto(GStrv) values = g_strsplit(key->placeholder, "|", -1);
        for (char **value = values; *value; value++) {
            g_autofree char *word = g_strconcat(start, g_ascii_isupper(**value) ? "" : *value, NULL);
            offer(offers, word, key->help);
        }
    }
}

static void offer_value(Offers *offers, const VmqOption *option)
{
    if (option->kind == VMQ_VALUE_FLAG)
        return;
    offer_choices(offers, option->placeholder);
    if (option->role == VMQ_ROLE_IMAGE)
        offer_images(offers);
    else if (option->role == VMQ_ROLE_MACHINE)
        offer_machines(offers);
    else if (option->kind == VMQ_VALUE_NAME_OR_FILE)
        offer_profiles(offers);
    const char *path = vmq_option_path_in(option, offers->typed);
    if (path) {
        offers->typed = path;
        offers->paths = option->role == VMQ_ROLE_DIRECTORY ? "folders" : "files";
    } else if (option->kind == VMQ_VALUE_NAME_OR_FILE && *offers->typed && !offers->lines->len) {
        offers->paths = "files";
    }
}

/* @family is the first word of commands like "image build", or NULL for every command's first word. */
static void offer_commands(Offers *offers, const char *family)
{
    for (const VmqVerb *verb = vmq_verbs; verb->name; verb++) {
        g_auto(GStrv) parts = g_strsplit(verb->name, " ", 2);
        if (!family)
            offer(offers, parts[0], parts[1] ? "one of several commands" : verb->summary);
        else if (parts[1] && g_str_equal(parts[0], family))
            offer(offers, parts[1], verb->summary);
    }
}

static void offer_operand(Offers *offers, const VmqCall *call)
{
    const guint given = g_strv_length(call->operands);
    const VmqOperand *operand = vmq_verb_operand(call->verb, given);
    if (!operand)
        return;
    switch (operand->kind) {
    case VMQ_OPERAND_TEXT:
        break;
    case VMQ_OPERAND_CHOICE:
        offer_choices(offers, operand->choice->placeholder);
        break;
    case VMQ_OPERAND_CONDITION:
        offer_conditions(offers);
        break;
    case VMQ_OPERAND_COMMAND:
        if (given < 2)
            offer_commands(offers, call->operands[0]);
        break;
    case VMQ_OPERAND_MACHINE:
        offer_machines(offers);
        break;
    case VMQ_OPERAND_SNAPSHOT:
        offer_snapshots(offers, call->operands[0]);
        break;
    case VMQ_OPERAND_IMAGE:
        offer_images(offers);
        break;
    case VMQ_OPERAND_STORED_IMAGE:
        offer_stored_images(offers);
        break;
    case VMQ_OPERAND_INPUT:
    case VMQ_OPERAND_OUTPUT:
    case VMQ_OPERAND_URL:
        offers->paths = operand->is_directory ? "folders" : "files";
        break;
    }
    if (operand->may_be_declared)
        offer_declared(offers, operand->kind == VMQ_OPERAND_MACHINE);
}

static void offer_options(Offers *offers, const VmqVerb *verb, const VmqOption *const *tables)
{
    for (; *tables; tables++) {
        for (const VmqOption *option = *tables; option->name; option++) {
            g_autofree char *word = g_strconcat("--", option->name, NULL);
            g_autofree char *meaning = vmq_help_meaning(verb, option);
            offer(offers, word, meaning);
        }
    }
}

/* The option of a word like "--name", "--name=VALUE" or "-n", or NULL. */
static const VmqOption *option_of(const VmqOption *const *tables, const char *word)
{
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    if (g_str_has_prefix(name, "--"))
        return vmq_option_find(tables, "--", name + 2, NULL);
    for (; strlen(word) == 2 && *tables; tables++)
        for (const VmqOption *option = *tables; option->name; option++)
            if (option->letter == word[1])
                return option;
    return NULL;
}

/* @before is the call without the last word, and @after the call with a plain word in its place. What the
 * parser has made of that word is what belongs there. */
static void offer_for_call(Offers *offers, const VmqCall *before, const VmqCall *after)
{
    const char *const *words = (const char *const *)before->words;
    const guint count = g_strv_length(before->words);
    g_autofree const VmqOption **tables = vmq_verb_tables(before->verb);
    const char *equals = strchr(offers->typed, '=');
    const VmqOption *option = NULL;
    if (after->argv[0])
        return;
    if (before->verb && g_strv_length(after->operands) == g_strv_length(before->operands)) {
        option = option_of(tables, words[count - 1]);
    } else if (*offers->typed != '-' || g_strv_contains(words, "--")) {
        while (*words && **words == '-')
            words++;
        if (before->verb)
            offer_operand(offers, before);
        else if (!words[0] || !words[1])
            offer_commands(offers, words[0]);
    } else if (equals) {
        option = option_of(tables, offers->typed);
        offers->typed = equals + 1;
    } else {
        offer_options(offers, before->verb, tables);
    }
    if (option)
        offer_value(offers, option);
}

void vmq_complete(GString *out, const VmqContext *context, const char *const *words)
{
    g_auto(GStrv) others = g_strdupv((GStrv)(words[0] ? words : (const char *const[]){"", NULL}));
    const guint last = g_strv_length(others) - 1;
    g_autofree char *word = g_steal_pointer(&others[last]);
    g_autoptr(VmqCall) before = vmq_call_parse((const char *const *)others, NULL);
    others[last] = g_strdup("word");
    g_autoptr(VmqCall) after = vmq_call_parse((const char *const *)others, NULL);

    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Offers offers = {context, word, "none", lines, seen};
    /* A line break would end the answer's first line. */
    if (!strchr(word, '\n'))
        offer_for_call(&offers, before, after);
    g_string_append_printf(out, "%s\t%.*s\n%s", offers.paths, (int)(offers.typed - word), word, lines->str);
}
