/* The commands. Each takes the whole command line, and prints its own failure. */
#ifndef GS_CLI_COMMANDS_H
#define GS_CLI_COMMANDS_H

#include "cli/driver.h"
#include "options/syntax.h"

extern const gs_driver_command gs_kernels_command, gs_tune_command;

gs_status gs_command_gemm(int argc, char **argv);
gs_status gs_command_contract(int argc, char **argv);
gs_status gs_command_links(int argc, char **argv);
gs_status gs_command_kernels(int argc, char **argv);
gs_status gs_command_tune(int argc, char **argv);
gs_status gs_command_doctor(int argc, char **argv);
gs_status gs_command_plan(int argc, char **argv);
gs_status gs_command_study(int argc, char **argv);
gs_status gs_command_analysis(int argc, char **argv);

/* Collective. Runs the cases of `gemm` or `contract` on an open session. */
gs_status gs_multiply_run(gs_session *session, const gs_launch *launch);

#endif
