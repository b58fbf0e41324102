/* Makes events, and counts them in the file that FAULTS_TALLY names: a word for marks and one for
 * parallel regions, each raised after its event. */
#ifndef KEEL_TESTS_FAULTS_WORK_H
#define KEEL_TESTS_FAULTS_WORK_H

#ifdef __cplusplus
extern "C" {
#endif

void make_marks(long count);
void make_regions(long count);
/* Calls `last` on one thread of a region, while the other waits at its end. */
void end_in_region(void (*last)(void));

#ifdef __cplusplus
}
#endif
#endif
