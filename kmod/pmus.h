/* SPDX-License-Identifier: GPL-2.0 */
/* The module's two PMUs. An init that fails has undone its own work. */
#ifndef PERFRIG_PMUS_H
#define PERFRIG_PMUS_H

int perfrig_imc_init(void);
void perfrig_imc_exit(void);

int perfrig_msr_init(void);
void perfrig_msr_exit(void);

#endif
