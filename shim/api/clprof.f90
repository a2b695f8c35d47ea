! clprof.h for Fortran. Compile it with the program; there is nothing to link.
module clprof
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_long, c_null_char
  implicit none
  private
  public :: clprof_start, clprof_stop, clprof_range_push, clprof_range_pop

  integer(c_int), parameter :: first_request = int(z'636c7001', c_int)

  interface
    function pathconf(text, request) bind(c, name="pathconf")
      import :: c_char, c_int, c_long
      character(kind=c_char), intent(in) :: text(*)
      integer(c_int), value :: request
      integer(c_long) :: pathconf
    end function
  end interface

contains

  subroutine ask(number, text)
    integer, intent(in) :: number
    character(*), intent(in) :: text
    integer(c_long), volatile :: ignored
    ignored = pathconf(trim(text) // c_null_char, first_request + int(number, c_int))
  end subroutine

  subroutine clprof_start()
    call ask(0, "")
  end subroutine

  subroutine clprof_stop()
    call ask(1, "")
  end subroutine

  subroutine clprof_range_push(name)
    character(*), intent(in) :: name
    call ask(2, name)
  end subroutine

  subroutine clprof_range_pop()
    call ask(3, "")
  end subroutine
end module
