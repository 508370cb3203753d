/* Checks crash states as quickly as it can: in one machine that it keeps, unless the test isolates them. */
#pragma once

#include "src/harness/power/check/check.h"
#include "src/harness/power/test.h"

typedef struct VmqChecker VmqChecker;

/* Gives the check that has the same files and promises as @check, whose files have @digest; or NULL if it is
 * the first of its kind. */
typedef const VmqPowerCheck *(*VmqTwinFunc)(const VmqPowerCheck *check, guint64 digest, gpointer data);

/* It borrows @test, and starts a machine when it needs one. One thread at a time may use it. */
VmqChecker *vmq_checker_new(const VmqPowerTest *test);
void vmq_checker_free(VmqChecker *checker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(VmqChecker, vmq_checker_free)

gboolean vmq_checker_has_machine(const VmqChecker *checker);

/* Call it before another machine is started: under a quota, that one could wait for this one for ever. */
void vmq_checker_make_room(VmqChecker *checker);

/* Fills in @check's result, which is suspect unless it has passed or has had a fresh machine. If @find_twin,
 * which may be NULL, gives another check, this one is only made the same as that. */
void vmq_checker_cover(VmqChecker *checker, VmqPowerCheck *check, VmqTwinFunc find_twin, gpointer data);

/* The fresh machine in which it has seen @failed fail, for the caller to free; or NULL. It keeps no other. */
VmqGuest *vmq_checker_take_witness(VmqChecker *checker, const VmqPowerCheck *failed);

/* For a check that is no part of the verdict. A failure may stay suspect, but any other trouble is settled in
 * a fresh machine. */
void vmq_checker_try(VmqChecker *checker, VmqPowerCheck *check);

/* Sets what would explain a failure of @check, if there is anything. */
void vmq_checker_diagnose(VmqChecker *checker, VmqPowerCheck *check);
