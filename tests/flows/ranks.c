/* ranks X TALLY: an MPI solver. It waits while TALLY/hold exists, and its last rank aborts where X > 0.7. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void note(const char *tally, const char *event) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", tally, event);
    FILE *file = fopen(path, "a");
    fprintf(file, "%s\n", getenv("SHOALMAP_SEED"));
    fclose(file);
}

int main(int argc, char **argv) {
    int rank, size, hosts = 1;
    char own[64], all[64][64], hold[4096];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    gethostname(own, sizeof own);
    MPI_Allgather(own, sizeof own, MPI_CHAR, all, sizeof own, MPI_CHAR, MPI_COMM_WORLD);
    for (int at = 1; at < size; at++) hosts += strcmp(all[at], all[at - 1]) != 0;

    if (rank == size - 1) note(argv[2], "started");
    snprintf(hold, sizeof hold, "%s/hold", argv[2]);
    while (access(hold, F_OK) == 0) usleep(100000);
    if (rank == size - 1) {
        note(argv[2], "finished");
        if (atof(argv[1]) >= 0.7) MPI_Abort(MPI_COMM_WORLD, 3);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) printf("y = %s\nranks = %d\nhosts = %d\n", argv[1], size, hosts);
    return MPI_Finalize();
}
