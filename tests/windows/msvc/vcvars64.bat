@set "INCLUDE=%~dp0..\..\Tools\MSVC\14.44.35207\include;%INCLUDE%"
