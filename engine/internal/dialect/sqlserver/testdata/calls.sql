-- procedure
DECLARE @v1 nvarchar(10) = @p1;
DECLARE @v3 decimal(9,2);
EXEC [dbo].[price] @sku = @v1, @total = @v3 OUTPUT;
SELECT 0 AS millrace_result, @v3
--   @p1: string "a"

-- function
DECLARE @v1 nvarchar(10) = @p1;
SELECT 0 AS millrace_result, [dbo].[price](@v1, DEFAULT)
--   @p1: string "a"

-- decimal parameters
DECLARE @p1 decimal(4,2) = @millrace_text1; DECLARE @p3 decimal(1,0) = @millrace_text3; SELECT @p1 * 2, @p2, @p3

