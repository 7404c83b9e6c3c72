/* Rank 0 prints the host of each rank, which it learns through MPI. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { NAME = 64 };

int main(int argc, char **argv) {
    int rank, size;
    char host[NAME] = "";
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    snprintf(host, NAME, "%s", getenv(argc > 1 ? argv[1] : "PSE_HOST"));
    char *hosts = calloc(size, NAME);
    MPI_Gather(host, NAME, MPI_CHAR, hosts, NAME, MPI_CHAR, 0, MPI_COMM_WORLD);
    for (int i = 0; rank == 0 && i < size; i++)
        printf("p%d -> %s\n", i, hosts + i * NAME);
    return MPI_Finalize();
}
