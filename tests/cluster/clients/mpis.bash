# The MPIs that the tests know: Debian's openmpi and mpich, and the others under $MPI_ROOT.
# shellcheck shell=bash

: "${MPI_ROOT:=/opt/mpi}"

# mpis [NAME...]: prints those of the named MPIs, or of all, that are installed.
mpis() {
    local name
    (($#)) || set -- openmpi mpich ompi5 mpich5 mvapich impi
    for name; do
        case $name in
        openmpi | mpich) echo "$name" ;;
        # Intel MPI's runtime has no headers, but shares MPICH's ABI.
        impi) [[ ! -d $MPI_ROOT/impi || ! -d $MPI_ROOT/mpich5 ]] || echo "$name" ;;
        *) [[ ! -d $MPI_ROOT/$name ]] || echo "$name" ;;
        esac
    done
}

# Sets what an MPI needs on nodes that have only TCP and share a few cores. None of it is about
# how the MPI finds its launcher.
use_mpi() {
    export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=^openib,ofi,uct,smcuda
    export MPIR_CVAR_CH4_NETMOD=ofi FI_PROVIDER=tcp
    unset FI_PROVIDER_PATH
    case $1 in
    mpich) unset MPIR_CVAR_CH4_NETMOD ;; # Debian's has only UCX.
    impi) export FI_PROVIDER_PATH=$MPI_ROOT/impi/lib ;;
    esac
}
