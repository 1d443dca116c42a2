/* Slurm's numbers for steps, and the names that wireup makes of them. */
#ifndef WIREUP_SLURM_IDS_H
#define WIREUP_SLURM_IDS_H

/* Batch, extern and interactive steps have the numbers above this. */
constexpr uint32_t LAST_NORMAL_STEP = 0xfffffff0U;

/* A step's name is wireup.JOB.RESTARTS.HIGH@LOW. Open MPI 5 keeps 15 bits of the number after the
 * @, and hashes the text before it. */
#define STEP_NAME_HIGH(step) ((step) >> 15)
#define STEP_NAME_LOW(step) ((step) % (1U << 15))

#endif
