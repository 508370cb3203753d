/* Splits a log's writes into pieces, and hashes the disks that their loss would leave. */
#include "images/crash/model.h"

/* Maps are keyed by blocks of this many sectors, which keeps them small. */
#define BLOCK_SECTORS 8

static guint64 mix(guint64 value)
{
    value = (value ^ value >> 31) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    value = (value ^ value >> 29) * G_GUINT64_CONSTANT(0xd6e8feb86659fd93);
    return value ^ value >> 32;
}

/* A disk's hash is the XOR of these, so a state's follows from the few sectors in which it differs from
 * another. */
static guint64 hash_sector(guint64 sector, const guint64 *words, gboolean was_blank)
{
    guint64 hash = mix(sector + 1);
    guint64 any = 0;
    for (gsize i = 0; i < VMQ_SECTOR_SIZE / sizeof *words; i++) {
        hash = mix(hash + words[i]);
        any |= words[i];
    }
    return any || !was_blank ? hash | 1 : 0;
}

static void index_entries(VmqCrashModel *model, guint sector_size)
{
    const VmqWriteLog *log = model->log;
    const guint32 unit = sector_size / VMQ_SECTOR_SIZE;
    g_autoptr(GArray) pieces = g_array_new(FALSE, FALSE, sizeof(VmqPiece));
    for (guint i = 0; i < log->count; i++) {
        const VmqLogEntry *entry = &log->entries[i];
        for (VmqPiece piece = {i, 0, 0}; i >= model->first && piece.skip < entry->sectors;
             piece.skip += piece.sectors) {
            piece.sectors =
                MIN(unit - (guint32)((entry->sector + piece.skip) % unit), entry->sectors - piece.skip);
            g_array_append_val(pieces, piece);
        }
        model->next_piece[i + 1] = pieces->len;
        model->hashes_at[i + 1] = model->hashes_at[i] + entry->sectors;
    }
    model->pieces = g_array_steal(pieces, NULL);
}

static gboolean is_durable_at_once(const VmqCrashModel *model, guint entry)
{
    return entry < model->first || !model->log->entries[entry].sectors ||
           model->log->entries[entry].is_forced;
}

static void find_durability(VmqCrashModel *model)
{
    guint next_flush[VMQ_LOG_MOST_DISKS];
    for (guint disk = 0; disk < VMQ_LOG_MOST_DISKS; disk++)
        next_flush[disk] = G_MAXUINT;
    for (guint i = model->log->count; i-- > 0;) {
        const VmqLogEntry *entry = &model->log->entries[i];
        if (!entry->sectors)
            next_flush[entry->disk] = i + 1;
        model->durable_from[i] = is_durable_at_once(model, i) ? i + 1 : next_flush[entry->disk];
    }
}

static void count_pending(VmqCrashModel *model)
{
    guint by_disk[VMQ_LOG_MOST_DISKS] = {0};
    for (guint i = 0, oldest = 0; i < model->log->count; i++) {
        const VmqLogEntry *entry = &model->log->entries[i];
        const guint before = by_disk[entry->disk];
        if (!entry->sectors)
            by_disk[entry->disk] = 0;
        else if (!is_durable_at_once(model, i))
            by_disk[entry->disk] += model->next_piece[i + 1] - model->next_piece[i];
        model->pending_pieces[i + 1] = model->pending_pieces[i] - before + by_disk[entry->disk];
        while (oldest <= i && model->durable_from[oldest] <= i + 1)
            oldest++;
        model->first_pending[i + 1] = oldest;
    }
}

static gboolean hash_data(VmqCrashModel *model, GError **error)
{
    const VmqWriteLog *log = model->log;
    g_autofree guint64 *buffer = g_malloc(VMQ_LOG_MOST_READ * VMQ_SECTOR_SIZE);
    for (guint i = 0; i < log->count; i++) {
        const VmqLogEntry *entry = &log->entries[i];
        for (guint32 skip = 0, count = 0; skip < entry->sectors; skip += count) {
            count = MIN(entry->sectors - skip, VMQ_LOG_MOST_READ);
            if (!vmq_write_log_read(log, entry, skip, count, buffer, error))
                return FALSE;
            for (guint32 k = 0; k < count; k++)
                model->fresh[model->hashes_at[i] + skip + k] =
                    hash_sector(vmq_log_entry_place(entry) + skip + k,
                                buffer + k * (VMQ_SECTOR_SIZE / sizeof *buffer), !log->is_overlay);
        }
    }
    return TRUE;
}

static guint64 *slot_of(GHashTable *disk, guint64 sector)
{
    gpointer key = GSIZE_TO_POINTER(sector / BLOCK_SECTORS);
    guint64 *block = g_hash_table_lookup(disk, key);
    if (!block) {
        block = g_new0(guint64, BLOCK_SECTORS);
        g_hash_table_insert(disk, key, block);
    }
    return &block[sector % BLOCK_SECTORS];
}

/* Puts @entry on the disks that @durable has, and returns what that changes in their hash. */
static guint64 make_durable(const VmqCrashModel *model, GHashTable *durable, guint entry)
{
    const VmqLogEntry *write = &model->log->entries[entry];
    guint64 change = 0;
    for (guint32 k = 0; k < write->sectors; k++) {
        guint64 *slot = slot_of(durable, vmq_log_entry_place(write) + k);
        change ^= *slot ^ model->fresh[model->hashes_at[entry] + k];
        *slot = model->fresh[model->hashes_at[entry] + k];
    }
    return change;
}

/* Follows the durable contents of the disks through the log. */
static void hash_history(VmqCrashModel *model)
{
    const VmqWriteLog *log = model->log;
    g_autoptr(GHashTable) durable = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    guint applied[VMQ_LOG_MOST_DISKS] = {0};
    guint64 hash = 0;
    for (guint i = 0; i < log->count; i++) {
        const VmqLogEntry *entry = &log->entries[i];
        for (guint32 k = 0; k < entry->sectors; k++)
            model->stale[model->hashes_at[i] + k] = *slot_of(durable, vmq_log_entry_place(entry) + k);
        for (guint *next = &applied[entry->disk]; is_durable_at_once(model, i) && *next <= i; ++*next)
            if (log->entries[*next].disk == entry->disk)
                hash ^= make_durable(model, durable, *next);
        model->durable[i + 1] = hash;
    }
}

VmqCrashModel *vmq_crash_model_new(const VmqWriteLog *log, guint first, guint sector_size, GError **error)
{
    g_return_val_if_fail(log && sector_size >= VMQ_SECTOR_SIZE && sector_size % VMQ_SECTOR_SIZE == 0, NULL);
    const gsize cuts = log->count + 1;
    g_autoptr(VmqCrashModel) model = g_new(VmqCrashModel, 1);
    *model = (VmqCrashModel){.log = log,
                             .first = MIN(first, log->count),
                             .next_piece = g_new0(guint, cuts),
                             .first_pending = g_new0(guint, cuts),
                             .pending_pieces = g_new0(guint, cuts),
                             .durable_from = g_new0(guint, cuts),
                             .hashes_at = g_new0(guint64, cuts),
                             .durable = g_new0(guint64, cuts)};
    index_entries(model, sector_size);
    find_durability(model);
    count_pending(model);
    model->fresh = g_new0(guint64, model->hashes_at[log->count] + 1);
    model->stale = g_new0(guint64, model->hashes_at[log->count] + 1);
    if (!hash_data(model, error))
        return NULL;
    hash_history(model);
    return g_steal_pointer(&model);
}

void vmq_crash_model_free(VmqCrashModel *model)
{
    g_free(model->pieces);
    g_free(model->next_piece);
    g_free(model->first_pending);
    g_free(model->pending_pieces);
    g_free(model->durable_from);
    g_free(model->hashes_at);
    g_free(model->fresh);
    g_free(model->stale);
    g_free(model->durable);
    g_free(model);
}

gboolean vmq_crash_is_pending(const VmqCrashModel *model, guint entry, guint cut)
{
    return entry < cut && model->durable_from[entry] > cut;
}

gboolean vmq_crash_follows_barrier(const VmqCrashModel *model, guint cut)
{
    const VmqWriteLog *log = model->log;
    if (cut <= model->first || !log->entries[cut - 1].sectors)
        return TRUE;
    return log->entries[cut - 1].is_forced && (cut == log->count || !log->entries[cut].is_forced);
}

guint32 vmq_crash_count_lost(const VmqCrashModel *model, const VmqCrashState *state, guint entry)
{
    if (!vmq_crash_is_pending(model, entry, state->cut))
        return 0;
    guint32 sectors = 0;
    for (guint piece = model->next_piece[entry]; piece < model->next_piece[entry + 1]; piece++)
        if (state->lost[piece - state->first_piece])
            sectors += model->pieces[piece].sectors;
    return sectors;
}

VmqCrashState *vmq_crash_state_new(const VmqCrashModel *model, guint cut, gboolean lost)
{
    g_return_val_if_fail(cut <= model->log->count, NULL);
    const guint first_piece = model->next_piece[model->first_pending[cut]];
    const guint count = model->next_piece[cut] - first_piece;
    VmqCrashState *state = g_malloc(sizeof *state + count);
    *state = (VmqCrashState){.cut = cut, .first_piece = first_piece, .count = count};
    for (guint i = 0; i < count; i++)
        state->lost[i] = lost && vmq_crash_is_pending(model, model->pieces[first_piece + i].entry, cut);
    return state;
}

VmqCrashState *vmq_crash_state_copy(const VmqCrashState *state)
{
    return g_memdup2(state, sizeof *state + state->count);
}

/* Marks @sector as taken, and returns whether it was free. */
static gboolean claim(GHashTable *taken, guint64 sector)
{
    gpointer key = GSIZE_TO_POINTER(sector / BLOCK_SECTORS);
    const guint mask = GPOINTER_TO_UINT(g_hash_table_lookup(taken, key));
    const guint bit = 1U << sector % BLOCK_SECTORS;
    if (!(mask & bit))
        g_hash_table_insert(taken, key, GUINT_TO_POINTER(mask | bit));
    return !(mask & bit);
}

/* With @pending_only, it passes over the entries that are durable. */
static gboolean walk(const VmqCrashModel *model, const VmqCrashState *state, gboolean pending_only,
                     VmqRunFunc func, gpointer data)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    for (guint i = state->cut; i-- > (pending_only ? model->first_pending[state->cut] : 0);) {
        const VmqLogEntry *entry = &model->log->entries[i];
        const gboolean pending = vmq_crash_is_pending(model, i, state->cut);
        if (pending_only && !pending)
            continue;
        guint piece = model->next_piece[i];
        guint32 run = 0;
        for (guint32 k = 0; k <= entry->sectors; k++) {
            if (pending && k < entry->sectors &&
                k == model->pieces[piece].skip + model->pieces[piece].sectors)
                piece++;
            const gboolean landed =
                k < entry->sectors && !(pending && state->lost[piece - state->first_piece]);
            gboolean there = FALSE;
            if (landed)
                there = claim(taken, vmq_log_entry_place(entry) + k);
            if (run && (!there || run == VMQ_LOG_MOST_READ)) {
                if (!func(model, i, k - run, run, data))
                    return FALSE;
                run = 0;
            }
            run += there;
        }
    }
    return TRUE;
}

gboolean vmq_crash_state_walk(const VmqCrashModel *model, const VmqCrashState *state, VmqRunFunc func,
                              gpointer data)
{
    return walk(model, state, FALSE, func, data);
}

static gboolean add_to_hash(const VmqCrashModel *model, guint entry, guint32 skip, guint32 count,
                            gpointer data)
{
    guint64 *hash = data;
    for (guint64 at = model->hashes_at[entry] + skip; count--; at++)
        *hash ^= model->stale[at] ^ model->fresh[at];
    return TRUE;
}

guint64 vmq_crash_state_hash(const VmqCrashModel *model, const VmqCrashState *state)
{
    guint64 hash = model->durable[state->cut];
    walk(model, state, TRUE, add_to_hash, &hash);
    return hash;
}
