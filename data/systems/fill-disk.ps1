# Runs in a Windows guest. With VMQ_ACTION=fill, it uses up the space of each drive on the disk whose serial number
# is VMQ_SERIAL. With VMQ_ACTION=free, it gives that back. It exits with 3 if the disk has no drive.
$ErrorActionPreference = 'Stop'

# Windows 7 may give an ATA disk's serial number in hex, and with each pair of characters swapped.
function Test-Serial([string]$given) {
    $plain = [regex]::Replace($given, '[0-9a-fA-F]{2}', { [string][char][Convert]::ToInt32($args[0].Value, 16) })
    $forms = $given, $plain, ($plain -replace '(.)(.)', '$2$1')
    @($forms | Where-Object { $_ -match "^\s*$env:VMQ_SERIAL(?![0-9])" }).Count -gt 0
}

# NTFS allocates the space for a new length without writing to it.
function Expand-File([string]$path, [long]$step) {
    $file = [IO.File]::Open($path, 'OpenOrCreate', 'Write')
    while ($step -ge 512) {
        try { $file.SetLength($file.Length + $step) } catch [IO.IOException] { $step = [long][Math]::Floor($step / 2) }
    }
    $file.Close()
}

# A file's size has a limit on FAT, so one may not do.
function Use-Space([string]$root) {
    $drive = New-Object IO.DriveInfo $root
    for ($count = 1; $drive.TotalFreeSpace -gt 0; $count++) {
        $path = "$root.vmq-full.$count"
        Expand-File $path $drive.TotalFreeSpace
        if ((Get-Item -Force $path).Length -lt 1MB) { break }
    }
    if ($drive.TotalFreeSpace -ge 1MB) { throw "$root still has $($drive.TotalFreeSpace) bytes free" }
}

$drives = @(Get-WmiObject Win32_DiskDrive | Where-Object { Test-Serial $_.SerialNumber } |
    ForEach-Object { $_.GetRelated('Win32_DiskPartition') } | ForEach-Object { $_.GetRelated('Win32_LogicalDisk') } |
    Where-Object { $_.FileSystem })
if ($drives.Count -eq 0) { exit 3 }
foreach ($drive in $drives) {
    $root = $drive.DeviceID + '\'
    if ($env:VMQ_ACTION -eq 'fill') { Use-Space $root } else { Remove-Item -Force "$root.vmq-full.*" }
}
exit 0
