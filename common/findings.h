/* Prints what wireup doctor finds. Each check ends in one finding. */
#ifndef WIREUP_FINDINGS_H
#define WIREUP_FINDINGS_H

#include <glib.h>

void finding_pass(const char *format, ...) G_GNUC_PRINTF(1, 2);
void finding_note(const char *format, ...) G_GNUC_PRINTF(1, 2);
void finding_fault(const char *remedy, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* From now on a finding is a line of four fields between tabs: `node`, the verdict, the text and
 * the remedy. */
void findings_speak_for(const char *node);

/* Prints one from those last three. It may modify the text. */
void finding_report(const char *verdict, char *text, const char *remedy);

unsigned findings_count_faults(void);

#endif
