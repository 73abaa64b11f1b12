/* Faults for tests, injected by wrapping a session's device and transport tables.
 *
 * A fault strikes in the verified iteration alone. The iterations before it are sound, so they
 * leave the right data in every buffer: the hardest state for the check. */
#ifndef GS_TEST_FAULTS_H
#define GS_TEST_FAULTS_H

#include "run/setup/session.h"

/* `fault` is "none", or KIND:RANK:NUMBER, where NUMBER counts multiplies or transfers from 0:
 *   drop     that multiply is left out
 *   stale    that transfer arrives somewhere else, and its buffer keeps what it held
 *   element  after that multiply, the first element of its f64 or f32 result is off by `size`
 *   stall    that transfer never starts
 *   crash    that multiply fails
 *   memory   that allocation of the case fails
 * These strike in every iteration; `jitter` is for GPUs alone, and `slow` for the host device:
 *   jitter   RANK waits up to `size` seconds before some multiplies and transfers; NUMBER is a seed
 *   late     RANK waits `size` seconds before each multiply reads its buffers
 *   slow     every rank's multiplies take `size` seconds or more, and RANK's NUMBER percent longer
 * For `kernels`, where round 0 is the timing, and each spoiling of the result starts another:
 *   idle     in that round, no kernel runs
 *   flip     element NUMBER of every f32 result is off by `size`; not for library products
 *   next     in that round, minmax answers with the next index
 *   short    minmax never looks at the last element
 *   nvml     every rank reads ./nvml.so, built from nvml.c; RANK's throttles after NUMBER readings
 * Collective, since it opens the transport. */
gs_status faults_arm(gs_session *session, gs_transport_kind kind, const char *fault, double size);

/* Puts the real tables back. */
void faults_disarm(gs_session *session, gs_transport_kind kind);

#endif
