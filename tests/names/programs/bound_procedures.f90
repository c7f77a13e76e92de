! gfortran gives the arguments of these procedures the lines of one another.
module vectors
  implicit none
  type :: vector
    real, allocatable :: values(:)
  contains
    procedure :: create, length, destroy
  end type
contains
  subroutine create(self, n)
    class(vector), intent(inout) :: self
    integer, intent(in) :: n
    allocate(self%values(n))
    !$acc enter data create(self%values)
  end subroutine

  integer function length(self)
    class(vector), intent(in) :: self
    length = doubled(size(self%values)) / 2
  end function

  integer function doubled(count)
    integer, intent(in) :: count
    doubled = 2 * count
  end function

  subroutine destroy(self)
    class(vector), intent(inout) :: self
    !$acc exit data delete(self%values)
    deallocate(self%values)
  end subroutine
end module

program main
  use vectors
  type(vector) :: v
  call v%create(8)
  print *, v%length()
  call v%destroy()
end program
