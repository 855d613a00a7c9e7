! Times the authors' RTE+RRTMGP library on RFMIP's columns, and prints one JSON line a block size.
!   peer COEFFICIENTS PROFILES COLUMNS REPEATS BLOCK...
! The library has its best case: its checks are off, the inputs are cut into blocks beforehand,
! each OpenMP thread keeps its work arrays, and no heating rates are computed.
program peer
  use omp_lib, only: omp_get_wtime, omp_get_max_threads
  use mo_fluxes, only: ty_fluxes_broadband
  use mo_gas_concentrations, only: ty_gas_concs
  use mo_gas_optics_rrtmgp, only: ty_gas_optics_rrtmgp
  use mo_optical_props, only: ty_optical_props_1scl
  use mo_rte_config, only: rte_config_checks
  use mo_rte_kind, only: wl, wp
  use mo_rte_lw, only: rte_lw
  use mo_source_functions, only: ty_source_func_lw
  implicit none
  ! Not the module, which only the compiler that built it can read.
  include 'netcdf.inc'

  type :: column_block
    real(wp), allocatable, dimension(:, :) :: p_layer, p_level, t_layer, t_level, emissivity
    real(wp), allocatable, dimension(:, :) :: up, down
    real(wp), allocatable :: t_surface(:)
    type(ty_gas_concs) :: gases
  end type

  character(32), parameter :: formulas(18) = [character(32) :: 'h2o', 'o3', 'co2', 'n2o', 'co', &
    'ch4', 'o2', 'n2', 'ccl4', 'cfc22', 'cfc11', 'cfc12', 'hfc143a', 'hfc125', 'hfc23', 'hfc32', &
    'hfc134a', 'cf4']
  character(32), parameter :: names(18) = [character(32) :: 'water_vapor', 'ozone', &
    'carbon_dioxide', 'nitrous_oxide', 'carbon_monoxide', 'methane', 'oxygen', 'nitrogen', &
    'carbon_tetrachloride', 'hcfc22', formulas(11:)]
  type(ty_gas_optics_rrtmgp) :: optics
  type(column_block), allocatable, target :: blocks(:)
  character(4096) :: word
  integer :: file, i

  call rte_config_checks(.false._wl)
  call open_argument(1)
  call load_optics()
  call open_argument(2)
  do i = 5, command_argument_count()
    call cut(number_argument(3), number_argument(i))
    call measure(number_argument(4), number_argument(i))
  end do

contains

  subroutine must(message)
    character(*), intent(in) :: message
    if (message /= '') error stop message
  end subroutine

  subroutine check(status)
    integer, intent(in) :: status
    if (status /= nf_noerr) call must(nf_strerror(status))
  end subroutine

  subroutine open_argument(position)
    integer, intent(in) :: position
    call get_command_argument(position, word)
    call check(nf_open(trim(word), nf_nowrite, file))
  end subroutine

  integer function number_argument(position)
    integer, intent(in) :: position
    call get_command_argument(position, word)
    read (word, *) number_argument
  end function

  integer function id_of(name)
    character(*), intent(in) :: name
    call check(nf_inq_varid(file, name, id_of))
  end function

  ! Filled up with ones to four dimensions.
  function shape_of(name) result(sizes)
    character(*), intent(in) :: name
    integer :: sizes(4), ids(4), rank, d
    sizes = 1
    call check(nf_inq_varndims(file, id_of(name), rank))
    call check(nf_inq_vardimid(file, id_of(name), ids))
    do d = 1, rank
      call check(nf_inq_dimlen(file, ids(d), sizes(d)))
    end do
  end function

  function rank4(name) result(values)
    character(*), intent(in) :: name
    real(wp), allocatable :: values(:, :, :, :)
    integer :: n(4)
    n = shape_of(name)
    allocate (values(n(1), n(2), n(3), n(4)))
    call check(nf_get_var_double(file, id_of(name), values))
  end function

  function rank3(name) result(values)
    character(*), intent(in) :: name
    real(wp), allocatable :: values(:, :, :)
    integer :: n(4)
    n = shape_of(name)
    values = reshape(rank4(name), n(:3))
  end function

  ! The slower dimensions are merged.
  function rank2(name) result(values)
    character(*), intent(in) :: name
    real(wp), allocatable :: values(:, :)
    integer :: n(4)
    n = shape_of(name)
    values = reshape(rank4(name), [n(1), product(n(2:))])
  end function

  function rank1(name) result(values)
    character(*), intent(in) :: name
    real(wp), allocatable :: values(:)
    values = pack(rank4(name), .true.)
  end function

  function flags(name) result(values)
    character(*), intent(in) :: name
    logical(wl), allocatable :: values(:)
    values = rank1(name) > 0
  end function

  function strings(name) result(values)
    character(*), intent(in) :: name
    character(32), allocatable :: values(:)
    integer :: n(4)
    n = shape_of(name)
    allocate (values(n(2)))
    call check(nf_get_var_text(file, id_of(name), values))
  end function

  subroutine load_optics()
    type(ty_gas_concs) :: gases
    real(wp), allocatable :: no_scattering(:, :, :)
    call must(gases%init(formulas))
    call must(optics%load(gases, strings('gas_names'), nint(rank3('key_species')), &
      nint(rank2('bnd_limits_gpt')), rank2('bnd_limits_wavenumber'), rank1('press_ref'), &
      sum(rank1('press_ref_trop')), rank1('temp_ref'), sum(rank1('absorption_coefficient_ref_P')), &
      sum(rank1('absorption_coefficient_ref_T')), rank3('vmr_ref'), rank4('kmajor'), &
      rank3('kminor_lower'), rank3('kminor_upper'), strings('gas_minor'), &
      strings('identifier_minor'), strings('minor_gases_lower'), strings('minor_gases_upper'), &
      nint(rank2('minor_limits_gpt_lower')), nint(rank2('minor_limits_gpt_upper')), &
      flags('minor_scales_with_density_lower'), flags('minor_scales_with_density_upper'), &
      strings('scaling_gas_lower'), strings('scaling_gas_upper'), &
      flags('scale_by_complement_lower'), flags('scale_by_complement_upper'), &
      nint(rank1('kminor_start_lower')), nint(rank1('kminor_start_upper')), rank2('totplnk'), &
      rank4('plank_fraction'), no_scattering, no_scattering, rank2('optimal_angle_fit')))
  end subroutine

  ! The columns must be a whole number of blocks.
  subroutine cut(columns, width)
    integer, intent(in) :: columns, width
    real(wp), allocatable, dimension(:, :) :: p_layer, p_level, t_layer, t_level, water, ozone, mixed
    real(wp), allocatable :: t_surface(:), emissivity(:)
    real(wp) :: factor
    integer :: b, g, c, column(width), site(width), experiment(width)
    if (mod(columns, width) /= 0) call must('the block size does not divide the columns')
    p_layer = rank2('pres_layer')
    p_level = max(rank2('pres_level'), optics%get_press_min())
    t_layer = rank2('temp_layer')
    t_level = rank2('temp_level')
    water = rank2('water_vapor')
    ozone = rank2('ozone')
    t_surface = rank1('surface_temperature')
    emissivity = rank1('surface_emissivity')
    allocate (mixed(size(t_surface)/size(emissivity), 3:size(names)))
    do g = 3, size(names)
      word = ''
      call check(nf_get_att_text(file, id_of(trim(names(g))//'_GM'), 'units', word))
      read (word, *) factor
      mixed(:, g) = factor*rank1(trim(names(g))//'_GM')
    end do

    if (allocated(blocks)) deallocate (blocks)
    allocate (blocks(columns/width))
    do b = 1, size(blocks)
      column = [(mod((b - 1)*width + c, size(t_surface)) + 1, c=0, width - 1)]
      site = mod(column - 1, size(emissivity)) + 1
      experiment = (column - 1)/size(emissivity) + 1
      associate (it => blocks(b))
        it%p_layer = transpose(p_layer(:, site))
        it%p_level = transpose(p_level(:, site))
        it%t_layer = transpose(t_layer(:, column))
        it%t_level = transpose(t_level(:, column))
        it%t_surface = t_surface(column)
        it%emissivity = spread(emissivity(site), 1, optics%get_nband())
        it%up = 0*it%p_level
        it%down = it%up
        call must(it%gases%init(formulas))
        call must(it%gases%set_vmr('h2o', transpose(water(:, column))))
        call must(it%gases%set_vmr('o3', transpose(ozone(:, column))))
        do g = 3, size(names)
          if (all(experiment == experiment(1))) then
            call must(it%gases%set_vmr(formulas(g), mixed(experiment(1), g)))
          else
            call must(it%gases%set_vmr(formulas(g), spread(mixed(experiment, g), 2, size(water, 1))))
          end if
        end do
      end associate
    end do
  end subroutine

  ! Called by every thread of a team.
  subroutine solve(width, seconds)
    integer, intent(in) :: width
    real(wp), intent(inout) :: seconds(:)
    type(ty_optical_props_1scl) :: depths
    type(ty_source_func_lw) :: sources
    type(ty_fluxes_broadband) :: fluxes
    real(wp) :: start
    integer :: repeat, b
    call must(depths%alloc_1scl(width, size(blocks(1)%p_layer, 2), optics))
    call must(sources%alloc(width, size(blocks(1)%p_layer, 2), optics))
    do repeat = 1, size(seconds)
      !$omp barrier
      start = omp_get_wtime()
      !$omp do schedule(dynamic)
      do b = 1, size(blocks)
        associate (it => blocks(b))
          fluxes%flux_up => blocks(b)%up
          fluxes%flux_dn => blocks(b)%down
          call must(optics%gas_optics(it%p_layer, it%p_level, it%t_layer, it%t_surface, it%gases, &
                                      depths, sources, tlev=it%t_level))
          call must(rte_lw(depths, sources, it%emissivity, fluxes))
        end associate
      end do
      !$omp master
      seconds(repeat) = omp_get_wtime() - start
      !$omp end master
    end do
  end subroutine

  subroutine measure(repeats, width)
    integer, intent(in) :: repeats, width
    real(wp) :: seconds(repeats), up, down
    integer :: b, columns
    !$omp parallel
    call solve(width, seconds)
    !$omp end parallel
    columns = size(blocks)*width
    up = sum([(sum(blocks(b)%up(:, 1)), b=1, size(blocks))])/columns
    down = sum([(sum(blocks(b)%down(:, size(blocks(b)%down, 2))), b=1, size(blocks))])/columns
    do b = 1, repeats
      print '(3(a, i0), 3(a, es22.15), a)', '{"block":', width, ',"threads":', &
        omp_get_max_threads(), ',"columns":', columns, ',"seconds":', seconds(b), &
        ',"mean_up_at_top":', up, ',"mean_down_at_surface":', down, '}'
    end do
  end subroutine
end program
